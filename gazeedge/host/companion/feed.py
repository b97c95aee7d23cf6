"""Handing one stream to many readers, none of whom can hold it up."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")

DEFAULT_CAPACITY = 600


class Subscription(Generic[T]):
    """A reader that falls behind loses the oldest items, and `dropped` counts them."""

    def __init__(self, capacity: int) -> None:
        self.dropped = 0
        self._items: deque[T] = deque(maxlen=capacity)
        self._filled = asyncio.Event()

    def put(self, item: T) -> None:
        self.dropped += len(self._items) == self._items.maxlen
        self._items.append(item)
        self._filled.set()

    def drain(self) -> list[T]:
        """All that is waiting, which may be nothing."""
        items = list(self._items)
        self._items.clear()
        self._filled.clear()
        return items

    async def take(self) -> list[T]:
        """All that is waiting, once there is something."""
        while not self._items:
            await self._filled.wait()
        return self.drain()

    async def __aiter__(self) -> AsyncIterator[T]:
        while True:
            for item in await self.take():
                yield item


class Feed(Generic[T]):
    def __init__(self) -> None:
        self.latest: T | None = None
        self._subscriptions: set[Subscription[T]] = set()

    def publish(self, item: T) -> None:
        self.latest = item
        for subscription in self._subscriptions:
            subscription.put(item)

    def clear(self) -> None:
        """Drop what readers have not taken yet."""
        self.latest = None
        for subscription in self._subscriptions:
            subscription.drain()

    @contextmanager
    def subscribe(self, capacity: int = DEFAULT_CAPACITY) -> Iterator[Subscription[T]]:
        subscription = Subscription[T](capacity)
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)
