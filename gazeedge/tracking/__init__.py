"""The parts that `gazeedge.tracker` joins. Nothing here does I/O, reads a clock or starts a thread.

`pccr` turns each frame's pupils and corneal reflections into gaze. On the way, `eye_choice` makes one line of sight of
two eyes, and `rig_check` watches for a rig that cannot be right, with `rig_hypotheses` and `mirror`.

What is learnt of a person is a `profile`: the grid over κ and gain (`gazeedge.kappa`), the `personal` model of the
smaller terms, the `audit` of the radius, the `dominance` of one eye in a squint, and the `signature` of how the two
eyes sit. `identity` uses that signature to decide whose profile applies.

`fusion` chooses between glint gaze and the appearance model's, and `selfcheck` scores gaze against each click before
the click teaches.
"""
