"""The device's latest output, kept in memory so that a host can fetch what it missed."""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec import Struct, msgpack

from gazeedge.link.messages import Entry, Filled, Gazed, Item, LinkGapReason, Scored, Withheld, encode

BACKLOG_ENTRIES = 20_000  # five and a half minutes at 60 frames a second


def backlog_entries_at(frame_rate_hz: float) -> int:
    """Enough for at least those five and a half minutes."""
    return round(BACKLOG_ENTRIES * max(1.0, frame_rate_hz / 60))


class _Kept(Struct, gc=False):
    participant: str | None
    t_s: float | None  # None if it says nothing of the participant's gaze
    encoded: bytes


class Backlog:
    """A ring of numbered entries. One that is forgotten or erased keeps its number, and holds only the reason."""

    def __init__(self, boot: str, capacity: int = BACKLOG_ENTRIES) -> None:
        self._boot = boot
        self._kept: deque[_Kept | LinkGapReason] = deque(maxlen=capacity)
        self.next_seq = 0

    def append(self, item: Item, participant: str | None, edition: int) -> bytes:
        """Number and keep an item, in place of the oldest if need be, and return its encoded `Entry`."""
        encoded = encode(Entry(self._boot, self.next_seq, edition, item))
        self._kept.append(_Kept(participant, observed_s(item), encoded))
        self.next_seq += 1
        return encoded

    def fill(self, seqs: Iterable[int], participant: str | None) -> Filled:
        """The entries that are still here. Another participant's are withheld."""
        oldest = self.next_seq - len(self._kept)
        present = (seq for seq in seqs if oldest <= seq < self.next_seq)
        return Filled(oldest, tuple(self._entry(seq, self._kept[seq - oldest], participant) for seq in present))

    def erase(self, participant: str) -> None:
        self._remove(lambda kept: kept.participant == participant, LinkGapReason.ERASED)

    def forget(self, start_s: float, end_s: float) -> None:
        self._remove(lambda kept: kept.t_s is not None and start_s <= kept.t_s <= end_s, LinkGapReason.FORGOTTEN)

    def _entry(self, seq: int, kept: _Kept | LinkGapReason, participant: str | None) -> Entry:
        if isinstance(kept, LinkGapReason):
            return Entry(self._boot, seq, 0, Withheld(kept))
        if kept.participant != participant:
            return Entry(self._boot, seq, 0, Withheld(LinkGapReason.OTHER_PARTICIPANT))
        return msgpack.decode(kept.encoded, type=Entry)

    def _remove(self, chosen: Callable[[_Kept], bool], reason: LinkGapReason) -> None:
        remaining = (reason if isinstance(kept, _Kept) and chosen(kept) else kept for kept in self._kept)
        self._kept = deque(remaining, self._kept.maxlen)


def observed_s(item: Item) -> float | None:
    """When the participant was observed, if the item is an observation."""
    match item:
        case Gazed(sample):
            return sample.t_s
        case Scored(check):
            return check.click.t_s
    return None
