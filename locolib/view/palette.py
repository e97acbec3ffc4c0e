"""The colours that players, strips and plots share. Blue is a figure's left and orange its right."""

LEFT = "#2f7fe0"
RIGHT = "#f08a24"
TRUNK = "#aeb6c4"
VISOR = "#2a3142"
HIGHLIGHT = "#c04fd6"
PATH = "#14a38b"
INK = "#2a3142"
MUTED = "#7b8496"

PAPER = "#ffffff"
FLOOR = "#edf0f5"
GRID = "#cdd4df"
SHADOW = "#c2c9d6"

SERIES = (LEFT, RIGHT, PATH, HIGHLIGHT, "#d6455d", MUTED, "#b59a12", INK)
