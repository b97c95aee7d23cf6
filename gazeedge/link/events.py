"""What the link tells the host's program. `host_s` is host time; a sample's own `t_s` stays on the device's clock."""

from msgspec import Struct

from gazeedge.link.commands import Answer
from gazeedge.link.messages import DeviceStatus, Hello, LinkGapReason
from gazeedge.link.versions import Versions
from gazeedge.records import ClickCheck, Sample


class StreamPosition(Struct, frozen=True):
    """Where a sample stands in the device's output. A restarted host resumes from the last one that it stored."""

    boot: str
    seq: int
    host_s: float


class Connected(Struct, frozen=True):
    """The link is up, or the device's hello has changed."""

    boot: str
    hello: Hello


class Disconnected(Struct, frozen=True):
    """The link is down, or still cannot be made. The same reason is not repeated."""

    reason: str
    versions: Versions | None = None  # if the device speaks another protocol


class Answered(Struct, frozen=True):
    """The device's answer to an order. It follows the status that shows the order's effect."""

    order_id: str
    answer: Answer


class Live(Struct, frozen=True):
    """The newest sample, at once, for displays and scripts. Lost and late samples are skipped."""

    host_s: float
    sample: Sample


class Recorded(Struct, frozen=True):
    """Every sample, once and in order, for recordings. It waits while earlier ones are fetched from the backlog."""

    place: StreamPosition
    sample: Sample
    clock_error_s: float  # the bound on `place.host_s`, from the quickest round trips


class Checked(Struct, frozen=True):
    host_s: float  # of the click
    check: ClickCheck


class Gap(Struct, frozen=True):
    """A span with no samples. It comes just before the `Recorded` or `Ended` that closes it."""

    start_host_s: float
    end_host_s: float
    reason: LinkGapReason


class Ended(Struct, frozen=True):
    """A finite source has ended, and all its samples have been handed over."""

    host_s: float


Event = Connected | Disconnected | Answered | DeviceStatus | Live | Recorded | Checked | Gap | Ended
