"""The programs, each wired together from the other packages.

`host` runs the companion with its `services`, `demo` runs a device and a companion on loopback, and `setup` guides the
builder through measuring a rig. The device of `host` is a `paired` one or the PC's `webcam`. That and `demo` run the
device's service as a `child`. `review` serves the page on which recordings are played back. Only `cli` imports this
package. Its timeouts are guesses.
"""
