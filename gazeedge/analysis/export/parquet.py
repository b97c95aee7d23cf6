"""Recordings as a Parquet dataset, in folders named `participant=…/day=…` as Hive and its successors expect."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gazeedge.analysis.batch.sources import Source
from gazeedge.analysis.clock import DAY_S, Clock
from gazeedge.analysis.columns import PAGE_ROWS, Columns, runs
from gazeedge.analysis.export.annotations import Annotation, annotations
from gazeedge.analysis.export.gaze import FLAGS, WORDS, ExportOptions, gaze_pages
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trials import Trial, trial_indexes
from gazeedge.host.recording.release import open_released

ANNOTATIONS_ENDING = ".events"
ROW_GROUP_ROWS = 16_384  # held in memory until they are written
VERSION = {"gazeedge_format": "1"}

Page = tuple[np.ndarray, dict[str, pa.Array]]  # `t_s`, and the other columns


def export_parquet_below(name: str, options: ExportOptions, source: Source, parent: Path) -> None:
    """Write the samples into the folder `name`, and the annotations into `name.events`."""
    with open_released(source.path) as recording:
        trials, clock = options.trials.trials(source, recording), Clock(recording)
        _write(parent / name, source, clock, (_gaze_page(gaze, trials) for gaze in gaze_pages(recording, options)))
        rows = annotations(recording, Timeline(recording), trials, options.visitors)
        _write(parent / f"{name}{ANNOTATIONS_ENDING}", source, clock, _annotation_pages(rows))


def _write(root: Path, source: Source, clock: Clock, pages: Iterable[Page]) -> None:
    """One file for each local day."""
    writers: dict[int, pq.ParquetWriter] = {}
    held: dict[int, list[pa.Table]] = {}
    with ExitStack() as stack:
        for t_s, columns in pages:
            leading = {
                "recording": _words(np.zeros(len(t_s)), [source.name]),
                "t_s": _array(t_s, pa.float64()),
                "utc": _array(np.rint(clock.utc_s(t_s) * 1e6), pa.timestamp("us", "UTC"), np.int64),
            }
            table, days = pa.table(leading | columns, metadata=VERSION), (clock.local_s(t_s) // DAY_S).astype(int)
            for run in runs(days):
                if (day := int(days[run.start])) not in writers:
                    folder = root / f"participant={quote(source.participant, '')}" / f"day={np.datetime64(day, 'D')}"
                    folder.mkdir(parents=True)
                    # Spark passes over names that start with an underscore.
                    path = folder / f"part-{quote(source.stem, '').replace('%', '_')}.parquet"
                    texts = [field.name for field in table.schema if field.type == pa.string()]
                    writers[day] = stack.enter_context(pq.ParquetWriter(path, table.schema, use_dictionary=texts))
                held.setdefault(day, []).append(table[run])
                if sum(map(len, held[day])) >= ROW_GROUP_ROWS:
                    writers[day].write_table(pa.concat_tables(held.pop(day)))
        for day, tables in held.items():
            writers[day].write_table(pa.concat_tables(tables))


def _gaze_page(gaze: Columns, trials: Sequence[Trial]) -> Page:
    t_s, columns = gaze.pop("t_s"), {}
    for name, values in gaze.items():
        if name in WORDS:
            columns[name] = _words(values, WORDS[name])
        elif name in FLAGS:
            columns[name] = _array(values, pa.bool_())
        else:
            columns[name] = _array(values, pa.int64() if name == "fixation" else pa.float32())
    index = trial_indexes(trials, t_s)
    shown, which = np.unique(index, return_inverse=True)
    numbers = np.array([trials[one].number if one >= 0 else np.nan for one in shown.tolist()])
    stimuli = [trials[one].stimulus if one >= 0 else "" for one in shown.tolist()]
    return t_s, columns | {"trial": _array(numbers[which], pa.int64()), "stimulus": _words(which, stimuli)}


def _annotation_pages(rows: Iterator[Annotation]) -> Iterator[Page]:
    while page := list(islice(rows, PAGE_ROWS)):
        index = np.arange(len(page))
        _, stimuli, conditions = zip(*(row.trial_cells() for row in page), strict=True)
        t_s, duration_s, x_px, y_px, trial = np.array(
            [(row.t_s, row.duration_s, row.x_px, row.y_px, row.trial and row.trial.number) for row in page], float
        ).T
        yield (
            t_s,
            {
                "duration_s": _array(duration_s, pa.float64()),
                "kind": _words(index, [row.kind for row in page]),
                "text": _words(index, [row.text for row in page]),
                "x_px": _array(x_px, pa.float32()),
                "y_px": _array(y_px, pa.float32()),
                "trial": _array(trial, pa.int64()),
                "stimulus": _words(index, stimuli),
                "conditions": _words(index, conditions),
            },
        )


def _array(values: np.ndarray, kind: pa.DataType, stored: type | None = None) -> pa.Array:
    """NaN is null. `pa.array` would do the same, but it imports pandas, which takes as long as an hour of samples."""
    known = ~np.isnan(values)
    filled = np.where(known, values, 0)
    if kind == pa.bool_():
        data = np.packbits(filled > 0, bitorder="little")
    else:
        data = filled.astype(stored or {pa.float32(): np.float32, pa.float64(): np.float64, pa.int64(): np.int64}[kind])
    return pa.Array.from_buffers(
        kind, len(values), [pa.py_buffer(np.packbits(known, bitorder="little")), pa.py_buffer(data)]
    )


def _words(codes: np.ndarray, names: Sequence[str]) -> pa.Array:
    """Each code's name. NaN and an empty name are null."""
    encoded = [name.encode(errors="replace") for name in names]
    known = np.packbits([bool(name) for name in names], bitorder="little")
    offsets = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
    choices = pa.Array.from_buffers(
        pa.string(), len(names), list(map(pa.py_buffer, (known, offsets, b"".join(encoded))))
    )
    return choices.take(_array(codes, pa.int64()))
