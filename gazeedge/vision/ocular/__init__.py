"""The pupil and the glints in a picture of one eye.

`seeds` proposes dark discs, `outline` fits an ellipse to the edge of each, and `surround` tells a pupil from an iris or
a shadow. `reflections` measures and removes the bright spots around it, and `glint_matching` says which are glints.
`noise` smooths a dim picture first, and `blur` measures pupil and glints together when defocus has merged them.
`detector` joins these steps, and `follower` starts them from the previous frame.
"""
