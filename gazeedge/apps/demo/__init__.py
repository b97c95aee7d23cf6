"""`gazeedge demo`: the real service and the real companion, with a simulated person or a capture.

`device` starts the service as a child process, which plays the frames. `script` gives the companion the clicks and
pictures that go with them, in place of the desktop's. `progress` prints how it is going, and `run` joins the parts.
`webcam` is the demo on the person at this computer.
"""
