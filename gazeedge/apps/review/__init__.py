"""The page of `gazeedge review`: gaze on the researcher's stimuli, and areas of interest drawn with the mouse.

The page keeps the areas being edited, and asks `calls` for everything else. Its pictures and its table come from the
code behind `gazeedge draw` and `gazeedge aoi`, so the page and the commands cannot disagree.
"""
