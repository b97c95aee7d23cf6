"""From a frame to the face, head pose, pupils and glints."""
