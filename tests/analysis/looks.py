"""Recordings of scripted looks."""

from gazeedge.host.recording.entries import StudyTerms
from gazeedge.records import Features, Sample, Status
from tests.recording.made import RATE_HZ, looking, read_table, run, start

LEFT, RIGHT = (400.0, 500.0), (1500.0, 500.0)
SACCADE_S = 0.12  # the most that a jump between them takes from a fixation
HALVES = "stimulus,name,x_px,y_px,width_px,height_px\n*,left,0,0,960,1080\n*,right,960,0,960,1080\n"


def record_looks(path, script, code="P1", events=(), **header):
    """`script` has seconds, and then a point, a `Status`, or a function from the time to a sample."""
    with start(path, study=StudyTerms(code, programs=True) if code else None, **header) as writer:
        frame = 0
        for seconds, what in script:
            for _ in range(round(seconds * RATE_HZ)):
                writer.add_sample(frame / RATE_HZ, "boot", frame, _sample(frame / RATE_HZ, what))
                frame += 1
        for table, event in events:
            writer.add(table, event)
    return path


def visitor_at(point):
    return lambda t_s: looking(t_s, *point, visitor=True)


def dwell(source, areas, *options):
    (folder := source.parent).joinpath("aois.csv").write_text(areas, encoding="utf-8")
    run("aoi", source, "--aois", folder / "aois.csv", "-o", folder / "dwell.csv", *options)
    return read_table(folder / "dwell.csv")


def _sample(t_s, what):
    if isinstance(what, Status):
        return Sample(Features(t_s), what)
    return what(t_s) if callable(what) else looking(t_s, *what)
