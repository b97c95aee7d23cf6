"""Measuring gaze on known targets, whoever draws them: our own page, or an Open Gaze script.

A `Session` collects the live samples while the caller shows targets, and keeps the desktop from teaching meanwhile.
`results.evaluate` turns them into accuracy, precision and loss for each target and eye, and `tables` prints those.
"""
