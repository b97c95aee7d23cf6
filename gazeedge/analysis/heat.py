"""Smoothing a grid of looking times into a heat map."""

import numpy as np


def blurred(grid: np.ndarray, sd_cells: float) -> np.ndarray:
    """A Gaussian blur. What spreads beyond the edges is lost."""

    def spreading(size: int) -> np.ndarray:
        apart = np.subtract.outer(np.arange(size), np.arange(size)) / sd_cells
        return np.exp(-(apart**2) / 2) / (sd_cells * np.sqrt(2 * np.pi))

    return spreading(grid.shape[0]) @ grid @ spreading(grid.shape[1])
