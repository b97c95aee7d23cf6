"""The Raspberry Pi service: camera, lights, frame loop, saved learning and watchdog."""
