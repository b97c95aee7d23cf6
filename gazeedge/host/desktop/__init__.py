"""Clicks and saliency from the real desktop."""
