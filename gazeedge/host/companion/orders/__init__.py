"""Orders to the device: pause, resume, freeze, reset, forget, erase and a new rig.

An order is pending, confirmed or cancelled. It is confirmed only when the device has said that it was carried out, and
cancelled only when it is certain that it was not. `machine` holds the rules, as a transition table with no I/O or
clock. `spool` keeps orders on the disk, where they outlive a process and where any of the user's processes may add one.
`sender` joins the two to a link. The companion, set-up and the commands that run without a companion all use it.
"""
