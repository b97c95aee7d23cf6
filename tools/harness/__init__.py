"""Fixtures that the tests and the benchmarks share: simulated people, a scripted device and an X server."""
