"""Reports: one self-contained HTML file for a recording, or a table for a folder of them.

`summary` makes one pass over a recording and adds its samples and events into `figures`, once for each bin of time and
once for each hour of the day. Figures add up, so a participant's line in the `table` is the sum of their recordings'.
"""
