"""The tracker beside its peers, in one run. See docs/evidence/speed.md."""
