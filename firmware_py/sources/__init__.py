"""Where frames come from: a Pi camera, a USB camera, a PC's webcam, a capture or the simulator.

Each is a `FrameSource`. It gives only its newest frame, stamped on the monotonic clock, and counts those that were
missed. A camera's driver can hang, so every call to one has a time limit and ends in `CameraError`.
"""
