"""The programs, each wired together from the other packages.

`host` runs the companion with its `services`, `demo` runs a device and a companion on loopback, and `setup` guides the
builder through measuring a rig. Only `cli` imports this package.
"""
