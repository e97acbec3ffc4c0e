"""Bytes to Clip and back. Readers give a clip as its file has it; `load` then finds units and axes."""
