"""Reading captures, and writing the gaze CSV.

A capture is a folder with a rig, frames or eye features, and optional tables of clicks, pointer moves, targets and
pictures. `capture` finds and checks the parts, `video` decodes frames, and `tables` reads CSV files as spreadsheets
save them. Everything is streamed in time order, so a long capture needs no more memory than a short one.
"""
