"""The service on the Raspberry Pi.

`service` runs one loop: it takes a frame from a source, gives it to the participant's tracker in `session`, and hands
the sample to the link. Between frames it obeys the host's commands. `hardware` lights the LEDs only while frames
flow, and sets the exposure. Slow work, such as saving a profile, is done on other threads. `launch` puts
these parts together, and `doctor` and `capturing` use the same parts while the service is stopped.

Constants that cite no source are guesses; none has been tried on hardware.
"""
