"""Fixations, saccades, pursuit and blinks, found offline from unsmoothed gaze.

`stream` cuts a recording into overlapping blocks. In each, `labels` finds the blinks, then the `saccades`, and asks of
every interval between them whether it is `pursuit`. `measures` gives each run of labels its position, size and speed,
and `reading` marks the fixations that step along a line. Every command gets its events from `stream`, so they agree.
"""
