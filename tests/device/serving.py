"""The real service, on a thread of the test's own process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from firmware_py.launch import assembled
from firmware_py.notify import Notifier


@contextmanager
def on_a_thread(config, state, camera, panel, rig=None):
    """Gives its port. Whatever the service raised is raised at the end."""
    with assembled(config, state, camera, panel, rig, Notifier({})) as (service, port), ThreadPoolExecutor(1) as thread:
        running = thread.submit(service.run)
        try:
            yield port
        finally:
            service.stop()
            running.result()
