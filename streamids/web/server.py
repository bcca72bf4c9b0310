"""The triage page's routes."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from streamids.errors import StreamidsError
from streamids.kafka.clients import send_one
from streamids.kafka.topics import LABELS
from streamids.web.guard import add_headers, guard
from streamids.web.picture import Picture
from streamids.web.settings import ConsoleSettings
from streamids.worker.labels import message

STATIC = Path(__file__).parent / "static"


def build_app(settings: ConsoleSettings, picture: Picture) -> web.Application:
    def view(look: Callable[[web.Request], Any]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            with picture.lock:
                return _json(look(request))

        return handle

    async def page(_request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def post_label(request: web.Request) -> web.Response:
        try:
            label = message.read_label(await request.read()).model_copy(update={"time": datetime.now(UTC)})
        except StreamidsError as problem:
            raise web.HTTPBadRequest(text=str(problem)) from None
        topic, value = settings.kafka.topic(LABELS), label.model_dump_json(exclude_none=True).encode()
        try:
            await asyncio.to_thread(send_one, settings.kafka, topic, label.id, value)
        except StreamidsError as problem:
            raise web.HTTPBadGateway(text=str(problem)) from None
        with picture.lock:
            picture.add_label(label, time.time())
        return _json({"id": label.id})

    def alerts(request: web.Request) -> Any:
        return picture.alerts(request.query.get("search", ""), request.query.get("severity", ""))

    def health(request: web.Request) -> Any:
        return {"charts": picture.charts(_seconds(request), time.time()), "partitions": picture.partitions()}

    token = settings.token.get_secret_value() if settings.token else None
    app = web.Application(middlewares=[guard(token)], client_max_size=message.LARGEST)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", page),
            web.static("/static", STATIC),
            web.get("/api/totals", view(lambda _: picture.totals())),
            web.get("/api/alerts", view(alerts)),
            web.get("/api/alerts/{id}", view(lambda request: picture.alert(request.match_info["id"]))),
            web.get("/api/requests", view(lambda _: picture.requests())),
            web.get("/api/health", view(health)),
            web.post("/api/labels", post_label),
        ]
    )
    return app


@asynccontextmanager
async def serving(settings: ConsoleSettings, picture: Picture) -> AsyncIterator[str]:
    """Yield the page's address."""
    runner = web.AppRunner(build_app(settings, picture), access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, str(settings.host), settings.port).start()
        except OSError as error:
            raise StreamidsError(f"Cannot serve the page: {error.strerror}. Choose another --port.") from None
        yield str(URL.build(scheme="http", host=str(settings.host), port=runner.addresses[0][1], path="/"))
    finally:
        await runner.cleanup()


def _seconds(request: web.Request) -> float:
    try:
        seconds = float(request.query.get("seconds", 3600))
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise web.HTTPBadRequest(text="seconds must be a positive number")
    return seconds


def _json(value: Any) -> web.Response:
    return web.Response(body=orjson.dumps(value), content_type="application/json")
