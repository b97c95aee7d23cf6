"""Guided set-up of a rig, on a page that `gazeedge setup` serves."""
