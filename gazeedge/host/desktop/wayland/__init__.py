"""The screen and the pointer under Wayland, where a program sees only what the desktop shares with it.

`portal` asks the ScreenCast portal for one monitor, over D-Bus. The portal answers with a PipeWire stream, which
`pipewire` reads through the system's library; `pods` writes and reads that library's parameters. `screen` joins them,
and keeps the restore token with which the desktop grants the same monitor again without asking.

There are no clicks. The only ways to hear them, the InputCapture portal and `/dev/input`, give the keyboard too.
"""
