"""Gaze drawn over the researcher's own stimuli: heat maps, scan paths and films of a trial.

`viewings` finds who saw what, and loads their gaze. `stimuli` lays a picture or film on the screen as it was shown, and
`drawing` and `film` draw over it. The command line and the review page both use these.
"""
