"""The companion's warnings, gathered from its parts for the page, `gazeedge status` and the log."""

import logging

from gazeedge.host.companion.alerts import AlertMonitor
from gazeedge.host.companion.device_view import DeviceView
from gazeedge.host.companion.evidence_relay import EvidenceRelay
from gazeedge.host.companion.gate import Gate
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.companion.recording_file import RecordingFile

log = logging.getLogger(__name__)


class NoticeBoard:
    def __init__(
        self,
        now_s: float,
        device: DeviceView,
        file: RecordingFile,
        gate: Gate,
        orders: OrderSender,
        teaching: EvidenceRelay,
    ) -> None:
        self.alerts = AlertMonitor(now_s)
        self.from_services: dict[str, str] = {}  # each under a key of its own
        self._device, self._file, self._gate, self._orders, self._teaching = device, file, gate, orders, teaching
        self._logged: tuple[str, ...] = ()
        self._logged_lasting: tuple[str, ...] = ()

    def start_afresh(self, now_s: float) -> None:
        """For a new participant."""
        self.alerts = AlertMonitor(now_s)

    def current(self) -> tuple[str, ...]:
        failed = (order for order in self._orders.pending() if order.problem)
        notices = (
            self._device.link_problem,
            *self._lasting(),
            *self._device.notices(),
            self._gate.exclusion.problem if self._gate.exclusion else None,
            *(str(self._orders.report(order)) for order in failed),
            *self._teaching.state.problems,
            *self.from_services.values(),
        )
        return tuple(filter(None, notices))

    def log_changes(self) -> None:
        """Log each notice when it appears, and the end of the lasting ones. The others go whenever sensing stops."""
        notices = self.current()
        for notice in notices:
            if notice not in self._logged:
                log.warning("%s", notice)
        for notice in self._logged_lasting:
            if notice not in notices:
                log.info("No longer: %s", notice)
        self._logged, self._logged_lasting = notices, self._lasting()

    def _lasting(self) -> tuple[str, ...]:
        file = self._file
        return tuple(filter(None, (file.problem, file.warning, *self.alerts.warnings(file.free_bytes))))
