"""Running one command over many recordings.

`sources` finds the recordings, and sets aside those that are withheld or damaged. `workers` gives each to a process,
under one `progress` bar. `outputs` keeps each recording's finished result under a stamp of the recording and the
options, so a run that is repeated does only what is missing or out of date. `folder` does the same for an output that
is a folder.
"""
