"""Telling the lab how a study is going.

`health` is one record of numbers and fixed words, with no gaze in it. `status` fills it in and puts it into sentences
at the computer, and `heartbeat` sends it to the lab's monitor.
"""
