"""The link between the device and its host: QUIC over UDP, described in docs/reference/link.md.

`device.DeviceLink` and `host.HostLink` own the sockets. The protocol beneath them is given its packets and its time.
"""
