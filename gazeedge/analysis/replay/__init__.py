"""Running the tracker over a capture, from a cold start.

`run` feeds frames and evidence to the tracker in time order, `outputs` writes the gaze file, timing and recording,
and `plot` draws the result.
"""
