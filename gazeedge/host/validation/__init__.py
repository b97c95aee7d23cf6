"""Measuring gaze on known targets, whoever draws them: our own page, or an Open Gaze script."""
