"""A server for Gazepoint's Open Gaze API, so that scripts written for that tracker run unchanged.

`server` accepts clients, and gives each a `Connection`, which answers its requests and sends it a `REC` line for each
sample. Many clients read a line's fields by place, so `records` keeps the groups and fields of the API's manual
(version 2.8) in its order. PyGaze and PsychoPy each need an allowance, and `peers` recognises them by how they open.
"""
