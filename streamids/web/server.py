"""The triage page's routes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from yarl import URL

from streamids.errors import StreamidsError
from streamids.web import views
from streamids.web.actions import Actions, NotSavedError
from streamids.web.guard import add_headers, guard
from streamids.web.picture import Picture
from streamids.web.settings import ConsoleSettings
from streamids.worker.labels.message import LARGEST

STATIC = Path(__file__).parent / "static"


def build_app(settings: ConsoleSettings, picture: Picture) -> web.Application:
    def view(look: Callable[[Picture, views.Query], Any]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            with picture.lock:
                return _json(look(picture, {**request.query, **request.match_info}))

        return handle

    def action(act: Callable[[bytes], Awaitable[Any]]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            return _json(await act(await request.read()))

        return handle

    async def host(request: web.Request) -> web.Response:
        return _json(await asyncio.to_thread(views.host, picture, request.query))

    async def page(_request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    actions = Actions(settings.kafka, picture)
    token = settings.token.get_secret_value() if settings.token else None
    app = web.Application(middlewares=[guard(token), _explain], client_max_size=LARGEST)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", page),
            web.static("/static", STATIC),
            web.get("/api/totals", view(lambda *_: picture.totals())),
            web.get("/api/alerts", view(views.alerts)),
            web.get("/api/alerts/{id}", view(views.alert)),
            web.get("/api/alerts/{id}/rule", view(lambda _, query: actions.proposal(query["id"]))),
            web.get("/api/hosts", view(views.hosts)),
            web.get("/api/host", host),
            web.get("/api/requests", view(views.requests)),
            web.get("/api/health", view(views.health)),
            web.post("/api/labels", action(actions.label)),
            web.post("/api/triage", action(actions.triage)),
            web.post("/api/rules/preview", action(actions.preview)),
            web.post("/api/rules", action(actions.allow)),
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


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except NotSavedError as problem:
        raise web.HTTPBadGateway(text=str(problem)) from None
    except StreamidsError as problem:
        raise web.HTTPBadRequest(text=str(problem)) from None
    except ValidationError as error:
        first = error.errors()[0]
        raise web.HTTPBadRequest(text=": ".join([*map(str, first["loc"]), first["msg"]])) from None


def _json(value: Any) -> web.Response:
    return web.Response(body=orjson.dumps(value), content_type="application/json")
