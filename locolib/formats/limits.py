"""The most that a motion file may hold. Each is far above real captures, and stated in the book."""

FILE_BYTES = 2_000_000_000
JOINTS = 4_096
NESTING = 512
NAME_BYTES = 1_024
POSES = 200_000_000  # frames times joints, since a joint without channels costs memory but no text
MAGNITUDE = 1e9
SLOWEST_FPS, FASTEST_FPS = 0.01, 100_000.0
