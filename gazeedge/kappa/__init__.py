"""The posterior over κ, the angle between the optical and visual axes, and its evidence."""
