"""/healthz, /readyz and /metrics, and nothing else."""

import logging
import time

import mode
from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler

from streamids.errors import StreamidsError
from streamids.worker.monitoring.collector import StatusCollector
from streamids.worker.monitoring.settings import USUAL_PORT, MonitoringSettings
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)


class Monitor(mode.Service):
    mundane_level = "debug"

    def __init__(self, settings: MonitoringSettings, status: WorkerStatus) -> None:
        super().__init__()
        self._settings, self._status = settings, status

    async def on_start(self) -> None:
        registry = CollectorRegistry()
        registry.register(StatusCollector(self._status))
        ProcessCollector(registry=registry)
        app = web.Application()
        app.router.add_get("/healthz", self._alive)
        app.router.add_get("/readyz", self._ready)
        app.router.add_get("/metrics", make_aiohttp_handler(registry))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        await self._runner.setup()
        await self._listen()

    async def on_stop(self) -> None:
        await self._runner.cleanup()

    async def _listen(self) -> None:
        host, chosen = str(self._settings.monitor_host), self._settings.monitor_port
        # A second worker on one machine must start with no more settings than the first.
        for port in (USUAL_PORT, 0) if chosen is None else (chosen,):
            try:
                await web.TCPSite(self._runner, host, port).start()
            except OSError as error:
                problem = error.strerror
            else:
                log.info("Monitoring is on %s, port %d", host, self._runner.addresses[0][1])
                return
        raise StreamidsError(f"Cannot serve monitoring: {problem}. Choose another --monitor-port.")

    async def _alive(self, _request: web.Request) -> web.Response:
        stalled = time.monotonic() - self._status.last_progress
        if stalled > self._settings.stuck_seconds:
            raise web.HTTPServiceUnavailable(text=f"no progress for {stalled:.0f} s\n")
        return web.Response(text="ok\n")

    async def _ready(self, request: web.Request) -> web.Response:
        if not self._status.ready:
            raise web.HTTPServiceUnavailable(text="not in the consumer group\n")
        return await self._alive(request)
