"""The parts that `gazeedge.tracker` joins.

`pccr` turns pupils and corneal reflections into gaze. `identity` decides from each person's `signature` whose profile
applies. `fusion` chooses between that gaze and the appearance model's, and `selfcheck` scores gaze against each click
before the click teaches. Nothing here does I/O, reads a clock or starts a thread.
"""
