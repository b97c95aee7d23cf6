"""The device's software on systems that this PC is not: under real systemd, on ARM, and on an emulated Pi.

`debian` builds a Debian root file system, `x86` and `arm` install the checkout into one, `qemu` boots it, and
`in_guest` runs inside and reports on the serial console. Guests have no network.
"""
