"""An eye tracker that learns each person's eyes while they use the computer."""

__version__ = "0.2.0"
