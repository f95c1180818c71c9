"""The editor as a local page. It answers on loopback alone, and only to its own address with its token."""

import asyncio
import json
import secrets
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from string import Template

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from scorecard_db.editor.assets import script, static_text
from scorecard_db.editor.session import Message, Session
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_EDITOR_REQUEST_BYTES

_LOOPBACK = "127.0.0.1"
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}


def serve(session: Session, port: int, on_ready: Callable[[str], object]) -> None:
    """Serve the page until Ctrl-C. `on_ready` is given its address. Port 0 takes any that is free."""
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise ScorecardError("serve cannot run inside a notebook. End a cell with the editor, and it shows itself.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise ScorecardError(f"cannot listen on port {port}: {error}. Leave out --port, or name another.") from error
    # One worker, so that edits take turns, and the page stays alive during a long one.
    with listener, ThreadPoolExecutor(1) as worker:
        page = _Page(session, worker, listener.getsockname()[1])
        on_ready(f"http://{page.hosts[0]}/?token={page.token}")
        web.run_app(page.application(), sock=listener, print=None, access_log=None, shutdown_timeout=0.1)


class _Page:
    def __init__(self, session: Session, worker: ThreadPoolExecutor, port: int) -> None:
        self.session, self.worker = session, worker
        self.hosts = f"{_LOOPBACK}:{port}", f"localhost:{port}"
        self.token = secrets.token_urlsafe(32)

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard], client_max_size=MAX_EDITOR_REQUEST_BYTES)
        application.add_routes([web.get("/", self._html), web.get("/socket", self._socket)])
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """The Host stops a site whose name resolves to loopback, and the Origin a site that calls from a browser."""
        host = request.headers.get("Host")
        if host not in self.hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="The editor answers only to its own page, at the address that it printed.")
        if not secrets.compare_digest(request.query.get("token", "").encode(errors="replace"), self.token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that scorecard-db edit printed, with its token.")
        return await handler(request)

    async def _html(self, request: web.Request) -> web.Response:
        nonce = secrets.token_urlsafe()
        page = Template(static_text("page.html"))
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; "
            f"connect-src ws://{request.host}; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
        )
        text = page.substitute(nonce=nonce, style=static_text("editor.css"), script=script("page"))
        return web.Response(text=text, content_type="text/html", headers=_HEADERS | {"Content-Security-Policy": policy})

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        channel, loop = web.WebSocketResponse(max_msg_size=MAX_EDITOR_REQUEST_BYTES), asyncio.get_running_loop()
        await channel.prepare(request)

        def send(message: Message) -> None:
            # An edit that is under way at Ctrl-C still ends and is saved, though the loop has closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(outbox.put_nowait, json.dumps(message, allow_nan=False))

        async def deliver() -> None:
            with suppress(ConnectionError):
                while True:
                    await channel.send_str(await outbox.get())

        outbox: asyncio.Queue[str] = asyncio.Queue()
        delivering = asyncio.create_task(deliver())
        self.session.views.append(send)
        try:
            async for frame in channel:
                asked = None
                with suppress(ValueError, RecursionError):
                    asked = json.loads(frame.data) if frame.type == WSMsgType.TEXT else None
                await loop.run_in_executor(self.worker, self.session.handle, asked, send)
        finally:
            self.session.views.remove(send)
            delivering.cancel()
        return channel
