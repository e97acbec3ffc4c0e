"""Bytes to Clip and back. Readers give a clip as its file has it; `locolib.load` then finds units and axes."""
