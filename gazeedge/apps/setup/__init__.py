"""Guided set-up of a rig, on a page that `gazeedge setup` serves.

The page sends each entry as it is typed to the `Guide`, which keeps it in a `draft` on disk. `form` reads the entries
as ruler measurements, and gives a rig or names what is wrong. `calibrating` fits the lens from views of a printed
board. Nothing reaches the device until Save.
"""
