"""From a frame to the face, head pose, pupils and glints.

`pipeline` runs the stages. Two networks (`networks`, `models`) find faces and their landmarks, but only a few times a
second: `face_tracker` decides when, and `flow` follows the face in between. `seat` decides which face is the
participant's. `pose` gives the head's angles and position, and `ocular` measures the pupil and glints in each eye.
"""
