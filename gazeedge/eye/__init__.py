"""From pupils and glints to a line of sight, and from that to smoothed gaze and fixations.

`axes` finds each eye's optical axis with the optics of `cornea` and the distance filter of `depth`. `binocular` turns
both axes into angles from one point between the eyes, and adds the person's own corrections, which are weighted
`terms`. The result for one frame is a `cyclopean` axis, called a look. `smoothing` and `fixations` follow looks over
time, and `drift` measures how they change within a fixation.

`axes` and `binocular` each make one call a frame to compiled code. What is learnt about a person is passed in.
"""
