"""Gaze from the image of the eyes and the head's pose, after Sugano, Matsushita, Sato and Koike (ECCV 2008).

`observation` reads a frame: a patch of both eyes (`patches`), the head's pose, and on a webcam the irises and lids
(`eyes`). A click, a target or the glints' gaze labels an observation, and `store` keeps a fixed number of those, as
coefficients in a `subspace`. `kernel` regresses gaze on them; `manifold` is the paper's own estimator. `residuals`
scores each label before it is learnt, which sets the radius. `learner` spreads the work over frames, and `gaze` is
what the tracker calls.
"""
