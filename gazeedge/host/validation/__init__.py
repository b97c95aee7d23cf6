"""Measuring gaze on known targets, whoever draws them: our own page, or an Open Gaze script.

A `ValidationSession` collects the live samples while the caller shows targets. The desktop teaches nothing meanwhile.
`results.evaluate` turns them into accuracy, precision and loss for each target and eye, and `tables` prints those.
"""
