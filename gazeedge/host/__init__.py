"""The companion on the PC: desktop evidence, recording, the live page and exports."""
