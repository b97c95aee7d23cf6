"""Running processes by turns, so that all meet the same load and heat, and none slows another."""

import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click

TURN_S = 0.3


class Cost(NamedTuple):
    cpu_s: float  # user and system, on all threads
    peak_mb: float  # resident, as seen between turns: the system's own figure would count this process's too
    private_mb: float  # the most that no file backed, which the system cannot take back


def run_by_turns(commands: Mapping[str, Sequence[object]]) -> dict[str, Cost]:
    costs: dict[str, Cost] = {}
    peaks_mb, private_mb = dict.fromkeys(commands, math.nan), dict.fromkeys(commands, 0.0)
    with ExitStack() as stack:
        running = {}
        for name, command in commands.items():
            log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            process = stack.enter_context(subprocess.Popen([str(word) for word in command], stdout=log, stderr=log))
            stack.callback(process.kill)
            os.kill(process.pid, signal.SIGSTOP)
            running[name] = process, log
        while running:
            for name, (process, log) in list(running.items()):
                os.kill(process.pid, signal.SIGCONT)
                time.sleep(TURN_S)
                os.kill(process.pid, signal.SIGSTOP)
                _, status, usage = os.wait4(process.pid, os.WUNTRACED)
                if os.WIFSTOPPED(status):
                    peaks_mb[name] = _memory_mb(process.pid, "VmHWM")
                    private_mb[name] = max(private_mb[name], _memory_mb(process.pid, "RssAnon"))
                    continue
                process.returncode = os.waitstatus_to_exitcode(status)
                if process.returncode:
                    log.seek(0)
                    raise click.ClickException(f"{name} failed:\n{log.read()}")
                costs[name] = Cost(usage.ru_utime + usage.ru_stime, peaks_mb[name], private_mb[name])
                del running[name]
    return costs


def _memory_mb(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6
