"""Learning κ, the angle between an eye's optical and visual axes, from what people do anyway.

On the PC, `screen_maps` turns screenshots into coarse maps of where the screen draws the eye: `saliency` for scenes,
`ink` for text and interfaces, and `motion` for films. Only the maps go to the device.

On the device, `matching` pairs each fixation with the map, click, target or pointer move of its time, and `likelihoods`
says which corrections of that fixation would fit. `learner` sums these on a grid over κ and a gain (`grid`), with one
`accumulator` for each channel of evidence. A sum is never believed beyond the bias that all its terms may share:
`channels` lists those biases, and `repetition` adds to them when the same layout is looked at again and again.
`planes` has the compiled loops that these share. The PC's modules do not import it, so the companion loads no Numba.
"""
