"""The live process on the PC."""
