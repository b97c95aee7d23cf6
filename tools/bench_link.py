"""Time a sample from `publish` in one process to its arrival in another, on loopback, beside bare UDP.

Run `python -m tools.bench_link` from the repository's root.
"""

import asyncio
import multiprocessing
import socket
import statistics
import time
from multiprocessing.queues import SimpleQueue

from gazeedge.link.device import DeviceLink
from gazeedge.link.events import Event, Live
from gazeedge.link.host import HostLink
from gazeedge.link.messages import Entry, Gazed, Hello, decode, encode
from gazeedge.link.pairing import Pairing, new_secret
from gazeedge.link.udp import Port
from gazeedge.records import Features, Sample, Status

SAMPLES = 900
FRAME_S = 1 / 60
LOOPBACK = "127.0.0.1"


def stamped_now() -> Gazed:
    return Gazed(Sample(Features(time.monotonic()), Status.NO_FACE))


def run_device(secret: bytes, bare_port: int, ports: SimpleQueue) -> None:
    """Sends each way once a frame, half a frame apart."""
    with (
        DeviceLink(secret, Hello(None, "{}", "", "simulator"), address=LOOPBACK, port=0) as link,
        socket.socket(type=socket.SOCK_DGRAM) as bare,
    ):
        ports.put(link.port)
        while not link.gaze_wanted:
            link.wait_for_orders(1.0)
        while link.gaze_wanted:
            link.publish(stamped_now(), None)
            time.sleep(FRAME_S / 2)
            bare.sendto(encode(Entry("", 0, 0, stamped_now())), (LOOPBACK, bare_port))
            time.sleep(FRAME_S / 2)


async def measure() -> tuple[list[float], list[float]]:
    link_s: list[float] = []
    bare_s: list[float] = []

    def on_event(event: Event) -> None:
        if isinstance(event, Live):
            link_s.append(time.monotonic() - event.sample.t_s)

    def on_bare(data: bytes, _: object) -> None:
        match decode(data):
            case Entry(item=Gazed(sample)):
                bare_s.append(time.monotonic() - sample.t_s)

    loop = asyncio.get_running_loop()
    bare, _ = await loop.create_datagram_endpoint(lambda: Port(on_bare, print), local_addr=(LOOPBACK, 0))
    secret, context = new_secret(), multiprocessing.get_context("spawn")
    ports = context.SimpleQueue()
    device = context.Process(target=run_device, args=(secret, bare.get_extra_info("sockname")[1], ports), daemon=True)
    device.start()
    host = HostLink(Pairing(secret, LOOPBACK, ports.get()), on_event)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(host.run())
        while len(link_s) < SAMPLES:
            await asyncio.sleep(0.5)
        await host.finish()
    bare.close()
    return link_s, bare_s


def main() -> None:
    link_s, bare_s = asyncio.run(measure())
    for name, delays_s in (("link", link_s), ("bare UDP", bare_s)):
        percentiles_s = statistics.quantiles(delays_s, n=100)
        print(f"{name}: median {percentiles_s[49] * 1e3:.2f} ms, 99th percentile {percentiles_s[98] * 1e3:.2f} ms")
    print(f"ratio of medians: {statistics.median(link_s) / statistics.median(bare_s):.1f}")


if __name__ == "__main__":
    main()
