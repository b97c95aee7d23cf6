"""`gazeedge demo`: the real service and the real companion, with a simulated person or a capture."""
