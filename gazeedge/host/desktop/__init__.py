"""Evidence from the real desktop: clicks, the pointer, maps of the screen, and which programs are on it.

`watcher.Desktop` polls about three times a second, on a thread of its own. Each poll finds the tracked monitor
(`monitors`), takes a screenshot, and turns it into a saliency map if it has changed (`changes`), unless one of our own
pages is in it (`ribbon`). The screenshot is then dropped. `system` reads the screen and mouse on X11, Windows and
macOS, and `wayland` does so through the desktop's portal. `programs` lists windows, and `exclusion` says when nothing
may be recorded. Only `permissions` makes the desktop ask the user anything, and only `message` shows anything.
"""
