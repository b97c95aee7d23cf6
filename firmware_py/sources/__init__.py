"""Where frames come from: a Pi camera, a USB camera, a capture or the simulator."""
