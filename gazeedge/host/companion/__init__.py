"""The live process on the PC.

`core.Companion` takes events from the link and hands samples to the recorder and to live subscribers. Evidence from the
desktop goes the other way, through `evidence_relay`. Pause, freeze, reset, forget and erase go through `orders`. What
must not be recorded, because it was paused, forgotten or excluded, is stopped by `gate`, however late it arrives. Once
a second, and at every change, `availability` works out what should be sensed now and why any samples are missing.
"""
