"""Computing a recording's gaze again from its stored pupils and glints, with today's tracker.

In `relearning`, one tracker runs ahead over a thinned copy of the frames and learns. Whenever a sitting ends, `run`
gives what was learnt to a second, frozen tracker, which answers every frame of that sitting.
"""
