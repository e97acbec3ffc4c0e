"""MOCHA (Jang et al. 2023): perform any motion as another character, live."""
