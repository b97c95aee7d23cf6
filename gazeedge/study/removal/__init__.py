"""Removing a participant's data from this computer: a span of time (`forgetting`), or all of it (`erasure`).

Both start from the participant index. `search` finds recordings that people have since copied or renamed, and
`inventory` lists all that is held. A file that cannot be reached is named, and never counted as done.
"""
