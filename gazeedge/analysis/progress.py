"""A progress bar over a recording's samples."""

from collections.abc import Iterable

from tqdm import tqdm

from gazeedge.host.recording.entries import StoredSample
from gazeedge.host.recording.reader import Recording


def with_progress(recording: Recording) -> Iterable[StoredSample]:
    """The samples. The bar shows only on a terminal, and only once the work has taken a second."""
    return tqdm(
        recording.samples(), recording.path.name, recording.sample_count, leave=False, disable=None, delay=1, unit=""
    )
