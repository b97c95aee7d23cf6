"""The live page, and the loopback server that it shares with the Python client."""
