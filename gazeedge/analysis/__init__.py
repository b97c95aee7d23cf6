"""All that runs offline, on recordings and captures.

A recording is read as pages of NumPy columns (`columns`), so that memory stays flat and no Python runs for each sample.
`events` turns those pages into fixations, saccades, pursuit and blinks, and `trials` says what was shown when. The
exports, the report, the areas of interest and the pictures are all built on these three. `batch` runs any of them over
a folder of recordings, on all cores, and goes on where it stopped.

Constants that cite no source are guesses.
"""
