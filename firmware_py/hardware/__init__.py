"""The LEDs, the button, the exposure and the board's health.

`panel` is what is wired to the GPIO header, reached through `pins` and `header`. `lit_camera` joins it to a frame
source, so that the LEDs are on only while frames flow. It follows `lighting` for when they may shine and `exposure` for
the camera's settings. `picture` says whether the result is too dark, too bright or out of focus.
"""
