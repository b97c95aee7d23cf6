"""Gaze from the look of the eyes and the head's pose, after Sugano, Matsushita, Sato and Koike (ECCV 2008)."""
