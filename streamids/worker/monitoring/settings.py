"""Where a worker answers probes, and how it logs."""

from ipaddress import IPv4Address
from typing import Literal

from pydantic import Field, IPvAnyAddress

from streamids.settings import Settings

USUAL_PORT = 9420


class LogSettings(Settings):
    log_format: Literal["text", "json"] = Field("text", description="Form of the log on standard error.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Least level logged.")


class MonitoringSettings(LogSettings):
    monitor_host: IPvAnyAddress = Field(
        IPv4Address("127.0.0.1"), description="Address for /healthz, /readyz and /metrics."
    )
    monitor_port: int | None = Field(
        None,
        ge=0,
        le=65535,
        description=f"Their port. Default: {USUAL_PORT}, or any free one if that is taken.",
    )
    stuck_seconds: float = Field(120, gt=0, description="/healthz fails after this long without progress.")
