"""The pupil and the glints in a picture of one eye.

`seeds` proposes dark discs, `outline` fits an ellipse to the edge of each, `reflections` measures and removes the
bright spots around the best, and `pairing` says which of those are glints. `blur` measures pupil and glints together
when defocus has merged them. `detector` joins these steps, and `follower` starts them from the previous frame.
"""
