"""Keeping numeric libraries on one thread."""

import cv2
import threadpoolctl


def use_one_thread() -> None:
    """For entry points. Our arrays are small: thread pools would spin, heat the board and vary the last digits."""
    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1)
