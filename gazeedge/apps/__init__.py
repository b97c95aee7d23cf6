"""The programs, each wired together from the other packages.

`host` runs the companion with its `services`, `demo` runs a device and a companion on loopback, and `setup` guides the
builder through measuring a rig. `webcam` tracks with the PC's own camera, and `review` serves the page on which
recordings are played back. Only `cli` imports this package. Its timeouts are guesses.
"""
