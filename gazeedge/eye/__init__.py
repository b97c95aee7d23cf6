"""From pupils and glints to the optical axis, the screen point and fixations."""
