"""The link between the device and its host: QUIC over UDP, described in docs/reference/link.md.

The host connects and logs in for one participant. The device numbers each sample, sends it as a datagram and keeps it
in a backlog; the host's `sequencer` fetches what was lost and hands each sample over once, in order. Commands go the
other way on a reliable stream. The host probes the device's clock all the time, and converts times between the two.

`device.DeviceLink` and `host.HostLink` own the sockets. The protocol beneath them, `DeviceEnd` and `HostEnd`, is given
its packets and its time, so tests run it on a simulated network. Every timeout and interval here is a guess, checked on
that network with 20% loss, unless its comment says otherwise.
"""
