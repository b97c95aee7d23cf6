"""The Open Gaze server, line by line."""

import asyncio
import select
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.interfaces.opengaze import client_socket, connection, peers, wire
from gazeedge.host.interfaces.opengaze.records import GROUPS, Records
from gazeedge.host.interfaces.opengaze.server import MAX_CLIENTS, serving_opengaze
from gazeedge.host.recording import schema
from gazeedge.link import commands, events
from gazeedge.records import Estimate, EyeFeatures, EyeGaze, Features, Sample, Status
from gazeedge.rig import Screen
from tools.harness.doubles import PATIENCE_S, RIG, Bench, in_loop, stored, until

LEFT = EyeGaze(470.0, 270.0, (0.0, 40.0, 600.0), 3.5)
FEATURES = Features(0.0, left=EyeFeatures((728.0, 272.0), pupil_diameter_px=14.0), faces=2)
SEEN = Sample(FEATURES, Status.TRACKING, Estimate(480.0, 270.0, 9.0), (480.0, 270.0), left=LEFT, fixation=7)
LOST = Sample(Features(0.0), Status.NO_PUPIL)


class Script:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def next(self, tag):
        """Read as PsychoPy does, by splitting at spaces and `=`, and as XML."""
        while True:
            line = await self.reader.readuntil(b"\r\n")
            element = ElementTree.fromstring(line)
            assert dict(word.split("=") for word in line.decode("ascii").split()[1:-1]).keys() == element.attrib.keys()
            if element.tag == tag:
                return element.attrib

    async def ask(self, name, verb="SET", **fields):
        cells = "".join(f' {key}="{value}"' for key, value in fields.items())
        self.writer.write(f'<{verb} ID="{name}" {cells} />\r\n'.encode())
        reply = await self.next("ACK")
        assert reply.pop("ID") == name
        return reply

    async def enable(self, *groups):
        for group in groups:
            assert await self.ask(f"ENABLE_SEND_{group}", STATE=1) == {"STATE": "1"}

    async def is_dropped(self):
        try:
            return await self.reader.read() == b""
        except ConnectionError:
            return True


@asynccontextmanager
async def serving(path=None):
    bench, scripts = Bench(path), []

    async def script():
        scripts.append(Script(*await asyncio.open_connection("127.0.0.1", bench.port)))
        return scripts[-1]

    async with asyncio.timeout(PATIENCE_S), bench.running(), serving_opengaze(bench.companion, 0) as bench.port:
        bench.connect()
        bench.script = script
        yield bench
    for each in scripts:
        each.writer.transport.abort()


def emit(bench, sample, step_s=0.02):
    bench.now_s += step_s
    bench.companion.on_event(events.Live(bench.now_s, sample))


@pytest.fixture(autouse=True)
def no_idle_records(monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_S", PATIENCE_S)


@in_loop
async def test_records_hold_what_was_enabled_with_flags_and_capture_time():
    async with serving() as bench:
        full, sparse = await bench.script(), await bench.script()
        await full.enable(*(set(GROUPS) - {"KB"}), "DATA")
        await sparse.enable("COUNTER", "DATA")
        frequency = int((await full.ask("TIME_TICK_FREQUENCY", "GET"))["FREQ"])
        emit(bench, SEEN, 1.0)
        emit(bench, replace(SEEN, visitor=True), 0.25)
        bench.now_s += 500  # both are read late
        before_s = time.perf_counter()
        _, record = await full.next("REC"), {key: float(value) for key, value in (await full.next("REC")).items()}
        assert before_s - 1e-3 <= record["TIME_TICK"] / frequency + 500 <= time.perf_counter() + 1e-3
        expected = {"CNT": 2, "TIME": 1.25, "FPOGS": 1, "FPOGD": 0.25, "FPOGID": 1, "FPOGV": 1, "FPOGX": 0.25}
        expected |= {"BPOGX": 0.25, "BPOGY": 0.25, "BPOGV": 1, "LPOGX": 0.24479, "RPOGV": 0, "RPOGX": -1}
        expected |= {"LPCX": 0.5, "LPCY": 0.25, "LPD": 14, "LPV": 1, "RPV": 0, "LPUPILD": 0.0035, "LPMM": 3.5}
        expected |= {"LEYEX": 0, "LEYEY": 0, "LEYEZ": 0.61516, "VISITOR": 1, "SECOND_FACE": 1, "FROZEN": 0}
        assert {key: record[key] for key in expected} == expected
        assert await sparse.next("REC") == {"CNT": "1"}


# As the examples in section 5 of the API's manual, version 2.8, give them.
MANUAL = """
CNT TIME TIME_TICK FPOGX FPOGY FPOGS FPOGD FPOGID FPOGV LPOGX LPOGY LPOGV RPOGX RPOGY RPOGV BPOGX BPOGY BPOGV APOGX
APOGY APOGV LPCX LPCY LPD LPS LPV RPCX RPCY RPD RPS RPV LEYEX LEYEY LEYEZ LPUPILD LPUPILV REYEX REYEY REYEZ RPUPILD
RPUPILV CX CY CS KB KBS BKID BKDUR BKPMIN LPMM LPMMV RPMM RPMMV DIAL DIALV GSR GSRV HR HRV HRP HRIBI TTL0 TTL1 TTLV
PIXX PIXY PIXS PIXV USER
"""


@in_loop
async def test_fields_come_in_the_manuals_order_whatever_order_they_were_enabled_in():
    async with serving() as bench:
        script = await bench.script()
        await script.enable("USER_DATA", *sorted(set(GROUPS) - {"FLAGS"}), "DATA")
        for sample in (SEEN, LOST):
            emit(bench, sample)
            assert list(await script.next("REC")) == MANUAL.split()
        await script.enable("FLAGS")
        emit(bench, SEEN)
        assert list(await script.next("REC"))[-5:] == ["PIXV", "VISITOR", "SECOND_FACE", "FROZEN", "USER"]


def test_blinks_are_counted_but_a_bad_frame_and_hidden_eyes_are_not():
    records, samples = Records(time.time, 0.0), [SEEN, LOST, SEEN, *[LOST] * 9, SEEN, *[LOST] * 60, SEEN]
    blinks = [records.groups(1, frame / 60, sample, RIG)["BLINK"] for frame, sample in enumerate(samples)]
    assert [blinks[frame]["BKID"] for frame in (1, 10, 12, -2)] == [0, 1, 0, 0]
    assert blinks[-1] == {"BKID": 0, "BKDUR": pytest.approx(0.15), "BKPMIN": 1}


@pytest.mark.parametrize("streaming", [False, True])
@in_loop
async def test_lines_sent_just_before_closing_are_all_stored(tmp_path, streaming):
    def send_and_close(texts):
        with socket.create_connection(("127.0.0.1", bench.port)) as script:
            if streaming:  # with records left unread, closing resets the connection
                script.sendall(b'<SET ID="ENABLE_SEND_DATA" STATE="1" />\r\n')
                script.recv(1)
            lines = [f'<SET ID="USER_DATA" VALUE="{text}" />\r\n'.encode() for text in texts]
            for part in [b"".join(lines)] if streaming else lines:  # a reset drops what its system has not yet sent
                script.sendall(part)

    texts = [f"trial {number}" for number in range(60)] + ["x" * 12_000]
    async with serving(tmp_path / "r.sqlite") as bench:
        await asyncio.to_thread(send_and_close, texts[:20])
        await until(lambda: len(bench.companion.markers) == 20)
        for text in texts[20:]:  # more connections than are served at once
            await asyncio.to_thread(send_and_close, [text]) if streaming else send_and_close([text])
        await until(lambda: len(bench.companion.markers) == len(texts))
    assert [marker.text for marker in stored(tmp_path / "r.sqlite", schema.MARKERS)] == texts


@in_loop
async def test_a_script_in_mid_burst_has_nothing_unread_so_that_closing_loses_no_line(tmp_path, monkeypatch):
    monkeypatch.setattr(client_socket, "BURST_HOLD_S", PATIENCE_S)
    monkeypatch.setattr(client_socket, "HOLD_S", PATIENCE_S)
    async with serving(tmp_path / "r.sqlite") as bench:
        with socket.create_connection(("127.0.0.1", bench.port)) as script:
            script.sendall(b'<SET ID="ENABLE_SEND_DATA" STATE="1" />\r\n<SET ID="USER_DATA" VALUE="go" />\r\n')
            await until(lambda: bench.companion.markers)
            script.setblocking(False)
            with pytest.raises(BlockingIOError):
                script.recv(1)


@in_loop
async def test_while_gaze_streams_a_reply_waits_for_the_next_record_and_no_record_waits(monkeypatch):
    async with serving() as bench:
        with socket.create_connection(("127.0.0.1", bench.port), PATIENCE_S) as script, script.makefile("rb") as lines:
            script.sendall(b'<SET ID="ENABLE_SEND_DATA" STATE="1" />\r\n')
            await asyncio.to_thread(lines.readline)
            monkeypatch.setattr(client_socket, "HOLD_S", 2 * PATIENCE_S)
            with bench.companion.marker_feed.subscribe() as markers:
                script.sendall(b'<SET ID="USER_DATA" VALUE="go" />\r\n')
                await markers.take()
            assert not select.select([script], [], [], 0)[0]
            emit(bench, SEEN)
            assert [(await asyncio.to_thread(lines.readline))[:4] for _ in range(2)] == [b"<ACK", b"<REC"]


@pytest.mark.skipif(sys.platform == "win32", reason="a reset there discards what had arrived")
@in_loop
async def test_a_close_that_may_have_dropped_markers_is_logged_and_no_other(tmp_path, caplog):
    async def mark_and_close(wait):
        before = len(bench.companion.markers)
        with socket.create_connection(("127.0.0.1", bench.port), PATIENCE_S) as script:
            script.sendall(b'<GET ID="API_ID" />\r\n')
            await asyncio.to_thread(script.recv, 1)  # the rest stays unread
            script.sendall(b'<SET ID="USER_DATA" VALUE="end" />\r\n')
            if wait:
                await until(lambda: len(bench.companion.markers) > before)
        await until(lambda: len(bench.companion.markers) > before)
        await (await bench.script()).ask("API_ID", "GET")

    async with serving(tmp_path / "r.sqlite") as bench:
        await mark_and_close(wait=True)
        assert connection.CUT_SHORT not in caplog.messages
        await mark_and_close(wait=False)
        await until(lambda: connection.CUT_SHORT in caplog.messages)


@in_loop
async def test_a_logger_sees_the_markers_of_others(tmp_path):
    async with serving(tmp_path / "r.sqlite") as bench:
        logger, script = await bench.script(), await bench.script()
        await logger.enable("USER_DATA", "DATA")
        await script.ask("USER_DATA", VALUE="block")
        bench.companion.mark("from the page")
        late = await bench.script()
        await late.enable("USER_DATA", "DATA")
        for _ in range(3):
            emit(bench, SEEN)
        assert [(await logger.next("REC"))["USER"] for _ in range(3)] == ["block", "from the page", "block"]
        assert (await late.next("REC"))["USER"] == "block"


IOHUB = """
import socket, sys, time
from gazeedge.host.interfaces.opengaze.peers import PSYCHOPY_OPENING
with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as tracker:
    for name in (*PSYCHOPY_OPENING, "ENABLE_SEND_TIME_TICK", "ENABLE_SEND_DATA"):
        tracker.sendall(f'<SET ID="{name}" STATE="1" />\\r\\n'.encode())
    print(next(line for line in tracker.makefile() if line.startswith("<REC")))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there PsychoPy reads the performance counter")
@pytest.mark.parametrize("clock", [time.time, time.perf_counter])
@in_loop
async def test_psychopy_gets_nan_for_no_gaze_and_ticks_on_its_own_clock(tmp_path, clock):
    """`tools/check_psychopy.py` checks the same with the real PsychoPy."""
    (tmp_path / peers.IOHUB_SCRIPT).write_text(IOHUB)
    async with serving() as bench:
        zero_s = clock() - 7.0
        command = [sys.executable, tmp_path / peers.IOHUB_SCRIPT, f"{zero_s:.6f}", str(bench.port)]
        iohub = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2])
        while iohub.returncode is None:
            emit(bench, LOST)
            await asyncio.sleep(0.02)
        record = ElementTree.fromstring(await iohub.stdout.read()).attrib
    assert [record[name] for name in ("FPOGX", "FPOGY", "FPOGV", "LPOGX")] == ["nan", "nan", "0", "nan"]
    assert 6.9 < int(record["TIME_TICK"]) / 1e9 < clock() - zero_s


@in_loop
async def test_every_request_is_acknowledged_and_silence_is_no_gaze(monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_S", 0.01)
    async with serving() as bench:
        script = await bench.script()
        assert await script.ask("ENABLE_SEND_SMELL", STATE=1) == {"STATE": "0"}
        assert await script.ask("NO_SUCH_THING", "GET") == {}
        assert (await script.ask("SCREEN_SIZE", X=0, Y=0, WIDTH=5, HEIGHT=5))["WIDTH"] == "1920"
        for value in ("None", "nan", "1e9", "-1"):
            assert float((await script.ask("CALIBRATE_DELAY", VALUE=value))["VALUE"]) == 0.5
        await script.enable("POG_BEST", "DATA")
        bench.companion.pause(True)
        bench.wait(1)
        assert (await script.next("REC"))["BPOGV"] == "0"


@in_loop
async def test_only_pygaze_is_sent_acknowledgements_that_it_did_not_ask_for():
    async with serving() as bench:
        other, pygaze = await bench.script(), await bench.script()
        for script, groups in ((other, ("COUNTER", "CURSOR", "TIME")), (pygaze, ("COUNTER", "CURSOR", "EYE_LEFT"))):
            for group in groups:
                await script.ask(f"ENABLE_SEND_{group}", STATE=1)
        assert [await pygaze.next("ACK"), await pygaze.next("ACK")] == [{"ID": "KEEP_ALIVE"}] * 2
        await other.enable("DATA")


@pytest.mark.parametrize("size_px", [(1024, 768), (1280, 1024), (1366, 768), (1680, 1050), (1920, 1200), (3840, 2160)])
def test_no_gaze_comes_out_of_pygaze_as_its_own_blink(size_px):
    rig = replace(RIG, screen=Screen(size_px, (size_px[0] / 4, size_px[1] / 4)))
    best = Records(time.time, 0.0).groups(1, 1.0, LOST, rig)["POG_BEST"]
    assert (float(best["BPOGX"]) * size_px[0], float(best["BPOGY"]) * size_px[1]) == (-1, -1)


def test_appearance_gaze_stands_for_both_eyes():
    groups = Records(time.time, 0.0).groups(1, 1.0, replace(SEEN, left=None), RIG)
    assert (groups["POG_LEFT"]["LPOGX"], groups["POG_RIGHT"]["RPOGV"]) == (0.25, True)


@given(st.text(st.sampled_from('&"<>/= \n\tax€\0\ufffe'), max_size=12))
def test_unescaped_text_is_read_whole_and_sent_back_as_one_word(text):
    assert wire.parse(f'<SET ID="USER_DATA" VALUE="{text}" DUR="1" />\r\n').fields["VALUE"] == text
    line = wire.line("REC", {"USER": text})
    assert (len(line.split()), line.count(b"="), line.count(b"/>")) == (3, 1, 1)
    assert ElementTree.fromstring(line).attrib["USER"].split() == text.translate({0: 32, 0xFFFE: 32}).split()


@in_loop
async def test_rapid_markers_are_all_kept_and_go_only_to_who_asked(tmp_path):
    texts = [f"{number} & on" for number in range(100)]
    async with serving(tmp_path / "r.sqlite") as bench:
        script, other = await bench.script(), await bench.script()
        await script.enable("USER_DATA", "DATA")
        await other.enable("DATA")
        for text in texts:
            await script.ask("USER_DATA", VALUE=text, DUR=1)
        await script.ask("USER_DATA", VALUE="a &amp; &quot;b&quot;")
        for _ in range(102):
            emit(bench, SEEN)
        assert [(await script.next("REC"))["USER"] for _ in range(102)] == [*texts, 'a & "b"', 'a & "b"']
        assert "USER" not in await other.next("REC")
    assert [marker.text for marker in stored(tmp_path / "r.sqlite", schema.MARKERS)] == [*texts, 'a & "b"']


@pytest.mark.parametrize(
    "opening",
    [
        b"POST / HTTP/1.1\r\nHost: 127.0.0.1:4242\r\nContent-Type: text/plain\r\n\r\n",
        b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
        b"\x16\x03\x01\xff\n",
        b'<SET ID="USER_DATA" VALUE="' + b"x" * 200_000,
        b'<SET ID="USER_DATA" VALUE="' + b"x\n" * 1000,
    ],
    ids=["post", "websocket", "tls", "long", "endless"],
)
@in_loop
async def test_web_pages_and_oversized_requests_are_dropped_unheard(opening, tmp_path):
    async with serving(tmp_path / "r.sqlite") as bench:
        script = await bench.script()
        script.writer.write(opening + b'<SET ID="USER_DATA" VALUE="forged" />\r\n')
        assert await script.is_dropped()
        assert not bench.companion.markers
        await (await bench.script()).enable("DATA")


@in_loop
async def test_a_client_that_does_not_read_loses_samples_and_holds_nobody_up(monkeypatch, tmp_path):
    writers, start = [], connection.Connection.__init__
    monkeypatch.setattr(connection.Connection, "__init__", lambda *given: writers.append(given[-2]) or start(*given))
    async with serving(tmp_path / "r.sqlite") as bench:
        deaf, keen = await bench.script(), await bench.script()
        await deaf.enable(*GROUPS, "DATA")
        await keen.enable("COUNTER", "DATA")
        deaf.writer.transport.pause_reading()
        writers[0]._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        for count in range(1, 1000):
            emit(bench, SEEN)
            assert (await keen.next("REC"))["CNT"] == str(count)
        assert writers[0].unsent_bytes == pytest.approx(connection.MAX_UNREAD_SAMPLE_BYTES, 0.02)
        deaf.writer.write(b'<SET ID="USER_DATA" VALUE="still heard"/>\r\n')
        await until(lambda: bench.companion.markers)


@in_loop
async def test_too_many_clients_and_a_taken_port_are_refused():
    async with serving() as bench:
        for _ in range(MAX_CLIENTS):
            await (await bench.script()).enable("TIME")
        assert await (await bench.script()).is_dropped()
        with pytest.raises(UserError, match="--opengaze-port"):
            async with serving_opengaze(bench.companion, bench.port):
                pass


async def calibrate(bench, script):
    """Gaze is on each target, 19.2 px to its right, only once PsychoPy would have shown it for a while."""
    announced = []
    assert await script.ask("CALIBRATE_START", STATE=1) == {"STATE": "1"}
    while (news := await script.next("CAL"))["ID"] != "CALIB_RESULT":
        if news["ID"] == "CALIB_RESULT_PT":
            assert int(news["PT"]) == announced[-1]
            continue
        announced.append(int(news["PT"]))
        assert bench.evidence.emit is None or len(announced) == 1
        x_px, y_px = float(news["CALX"]) * 1920 + 19.2, float(news["CALY"]) * 1080
        for frame in range(56):  # 1.75 s
            there = replace(SEEN, raw_px=(x_px, y_px), left=replace(LEFT, x_px=x_px, y_px=y_px))
            emit(bench, there if frame > 26 else SEEN, 1 / 32)
    return announced, news


@in_loop
async def test_calibration_reports_measured_gaze_and_teaches_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("gazeedge.host.validation.session.LATE_S", 0.0)
    async with serving(tmp_path / "r.sqlite") as bench:
        script = await bench.script()
        await script.ask("CALIBRATE_CLEAR")
        for x in (0.25, 7, 0.75):
            await script.ask("CALIBRATE_ADDPOINT", X=x, Y=0.5)
        for _ in range(2):  # PsychoPy's repeat has no extra announcement
            announced, result = await calibrate(bench, script)
            assert announced == [1, 2]
        assert len(result) == 1 + 2 * 8
        assert [float(result[key]) for key in ("CALX2", "LX2", "LY2", "LV2", "RV2")] == [0.75, 0.76, 0.5, 1, 0]
        await script.ask("CALIBRATE_START", STATE=0)
        assert await script.ask("CALIBRATE_RESULT_SUMMARY", "GET") == {"AVE_ERROR": "19.20000", "VALID_POINTS": "2"}

        assert (await script.ask("CALIBRATE_ADDPOINT", "GET"))["PTS"] == "2"  # only PyGaze asks
        bench.companion.pause(True)  # so this one is not recorded
        assert (await calibrate(bench, script))[0] == [1, 2, 3]
        bench.companion.pause(False)

        await script.ask("CALIBRATE_RESET")
        await script.ask("CALIBRATE_SHOW", STATE=1)  # nor this, whose targets nobody draws
        assert (await calibrate(bench, script))[0][:5] == [1, 2, 3, 4, 5]

        await script.ask("CALIBRATE_START", STATE=1)
        await until(lambda: bench.evidence.emit is None)
        script.writer.close()
        await until(lambda: bench.evidence.emit)
        assert not bench.link.of(commands.AddTarget)
    points = [point for point in stored(tmp_path / "r.sqlite", schema.VALIDATIONS) if point.eye == "both"]
    assert [point.x_px for point in points] == [480, 1440] * 2
    assert [point.accuracy_deg for point in points] == pytest.approx([0.48] * 4, abs=0.01)


@in_loop
async def test_a_calibration_that_teaches_is_not_stored_as_accuracy(tmp_path, monkeypatch):
    monkeypatch.setattr("gazeedge.host.validation.session.LATE_S", 0.0)
    async with serving(tmp_path / "r.sqlite") as bench:
        script = await bench.script()
        assert await script.ask("CALIBRATE_TEACH", STATE=1) == {"STATE": "1"}
        await calibrate(bench, script)
        await until(lambda: len(bench.link.of(commands.AddTarget)) == 5)
        taught = [(each.target.x_px, each.target.y_px) for each in bench.link.of(commands.AddTarget)]
        assert taught[:2] == [(960, 540), (1632, 162)]
    assert stored(tmp_path / "r.sqlite", schema.VALIDATIONS) == []
