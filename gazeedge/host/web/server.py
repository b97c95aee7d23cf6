"""The loopback HTTP server: `POST /api/NAME` is a call, and `GET /api/NAME` a stream of JSON lines."""

import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web

from gazeedge.errors import UserError
from gazeedge.host.client import DEADLINE_HEADER
from gazeedge.host.companion.core import Companion
from gazeedge.host.presence import LOOPBACK, Address
from gazeedge.host.web import streams
from gazeedge.host.web.call_table import CallTable
from gazeedge.host.web.calls import Calls
from gazeedge.host.web.guard import add_security_headers, guard

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 256 * 1024
KEEP_ALIVE_S = 365 * 86_400.0  # a script may go for hours between markers
SHUTDOWN_S = 0.1  # streams never end by themselves

Stream = Callable[[], AsyncGenerator[Sequence[object]]]


class LoopbackServer:
    """Serves `index` at `/`, and the files of its folder and of `STATIC` at `/static/NAME`.

    Services may add to `calls` and `streams`, which need the token of the address that `serving` gives.
    """

    def __init__(self, calls: CallTable, index: Path, max_request_bytes: int = MAX_REQUEST_BYTES) -> None:
        self.calls = calls
        self.streams: dict[str, Stream] = {}
        self._index_path, self._max_request_bytes = index, max_request_bytes

    @asynccontextmanager
    async def serving(self, port: int = 0) -> AsyncIterator[Address]:
        token = secrets.token_urlsafe(24)
        app = web.Application(middlewares=[guard(token)], client_max_size=self._max_request_bytes)
        app.on_response_prepare.append(add_security_headers)
        app.router.add_get("/", self._index, name="index")
        app.router.add_get(r"/static/{name:[\w-]+\.(html|css|js|svg)}", self._static, name="static")
        app.router.add_get("/api/{name}", self._stream, allow_head=False)
        app.router.add_post("/api/{name}", self._call)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, keepalive_timeout=KEEP_ALIVE_S, shutdown_timeout=SHUTDOWN_S
        )
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, LOOPBACK, port).start()
            except OSError as error:
                raise UserError(f"cannot serve the page on port {port}; choose another with --page-port") from error
            yield Address(runner.addresses[0][1], token)
        finally:
            await runner.cleanup()

    async def _index(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(self._index_path)

    async def _static(self, request: web.Request) -> web.FileResponse:
        own = self._index_path.with_name(request.match_info["name"])
        path = own if own.is_file() else STATIC / own.name
        # Windows' registry often calls scripts plain text, which browsers refuse to run as modules.
        return web.FileResponse(path, headers={"Content-Type": "text/javascript"} if path.suffix == ".js" else None)

    async def _call(self, request: web.Request) -> web.StreamResponse:
        try:
            body = await request.read()
            _check_deadline(request)
            reply = await self.calls.answer(request.match_info["name"], body)
            if isinstance(reply, AsyncGenerator):
                return await _send_lines(request, reply)
        except UserError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        if isinstance(reply, bytes):
            return web.Response(body=reply)
        return web.Response(body=msgspec.json.encode(reply), content_type="application/json")

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        stream = self.streams.get(request.match_info["name"])
        if stream is None:
            raise web.HTTPNotFound(text="this companion has no such stream")
        return await _send_lines(request, stream())


def _check_deadline(request: web.Request) -> None:
    """A process that was stopped finds its requests waiting, long after their callers have reported failure."""
    with suppress(ValueError):
        if time.time() > float(request.headers.get(DEADLINE_HEADER, "inf")):
            raise UserError("the request came too late, and was not carried out")


async def _send_lines(request: web.Request, batches: AsyncGenerator[Sequence[object]]) -> web.StreamResponse:
    response, encoder = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"}), msgspec.json.Encoder()
    with suppress(ConnectionError):
        async with aclosing(batches):
            async for batch in batches:
                await response.prepare(request)  # only now, so that a reader who sees the headers misses nothing
                await response.write(encoder.encode_lines(batch))
    return response


class PageServer(LoopbackServer):
    """A companion's."""

    def __init__(self, companion: Companion) -> None:
        super().__init__(Calls(companion), STATIC / "index.html")
        self.streams["samples"] = partial(streams.samples, companion)
        self.streams["updates"] = partial(streams.updates, companion)
