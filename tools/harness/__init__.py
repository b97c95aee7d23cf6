"""Fixtures that the tests and the benchmarks share: simulated people, a real or scripted device, and desktops."""
