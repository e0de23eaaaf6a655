"""Where the dashboard listens, and how many subjects it gives to Prometheus."""

import os
from typing import Annotated

from pydantic import Field

from sentuit.settings.base import CommaList, Environment, Lower


class ServerSettings(Environment):
    dashboard_host: str = "127.0.0.1"
    dashboard_port: int = Field(
        default_factory=lambda: os.environ.get("PORT") or 8050,
        ge=0,
        le=65_535,
        validate_default=True,
    )
    dashboard_allowed_hosts: CommaList[Annotated[str, Lower]] = ()
    dashboard_gauges: int = Field(50, ge=0, le=500)
    dashboard_metrics_port: int | None = Field(None, ge=1, le=65_535)
