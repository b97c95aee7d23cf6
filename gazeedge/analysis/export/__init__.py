"""Recordings as CSV, Parquet and BIDS, a page at a time, so that a month needs no more memory than an hour.

`gaze` names the columns that all three share. `annotations` are the rest of a recording: trials, markers, gaps, clicks
and targets. `resampling` gives rows at an even pace.
"""
