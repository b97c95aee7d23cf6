"""A seeded soak of the real service, link and companion together: `python -m tools.soak --seed 1 --steps 100`.

The service and `gazeedge host --study` run as processes, joined by a relay on loopback. `story` sleeps and kills them,
cuts the link, moves files, steps the date and gives orders, in random order, and notes what it did. The device is fed a
simulated person's features, and notes each frame and order. `checks` then holds every file against both accounts.

All true times are `time.monotonic`, which the processes share and which also stamps the frames. It needs Linux.
"""
