"""What motion is. Metres, seconds, radians; Y up, +Z forward, +X left; XYZW quaternions."""
