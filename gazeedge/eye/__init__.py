"""From pupils and glints to a line of sight, and from that to smoothed gaze and fixations.

`axes` finds each eye's optical axis with the optics of `cornea` and the distance filter of `depth`. `binocular` turns
both axes into angles from one point between the eyes, and adds the person's own corrections, which are weighted
`terms`. The result for one frame is a `cyclopean` axis. `gaze_filter` puts it on the screen, smooths it
and says where `fixations` begin, and `drift` measures how it changes within one. What is learnt of a person is passed
in.

`axes`, `binocular` and `gaze_filter` each make one call a frame to compiled code. Numba's cache notices changes to
those three files alone, so touch them after editing anything that they call.
`kernels` holds the options with which these, and those of `vision` and `kappa`, are compiled.
"""
