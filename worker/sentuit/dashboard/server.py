"""Serves the page, its chart library and one read-only JSON view of the counts."""

import ipaddress
import logging
import signal
import sys
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, request, send_file
from waitress.server import create_server

from sentuit.analysis.queries import Counts
from sentuit.dashboard.view import view_of
from sentuit.errors import SentuitError, Unavailable
from sentuit.settings import DashboardSettings

log = logging.getLogger(__name__)

_HEADERS = {
    # The chart library writes style attributes.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def create_app(settings: DashboardSettings) -> Flask:
    app, counts = Flask(__name__), Counts(settings)
    chart_library = str(files("plotly") / "package_data/plotly.min.js")

    @app.before_request
    def refuse_foreign_hosts() -> Response | None:
        """Another site could point its own name at this address, and read the page as its own."""
        if _is_ours(request.host, settings):
            return None
        advice = "This host name is not allowed: add it to SENTUIT_DASHBOARD_ALLOWED_HOSTS.\n"
        return Response(advice, 400, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(SentuitError)
    def explain(error: SentuitError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 503 if isinstance(error, Unavailable) else 400

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/plotly.js")
    def charts() -> Response:
        return send_file(chart_library, max_age=86_400)

    @app.get("/view")
    def view() -> tuple[dict[str, Any], dict[str, str]]:
        return view_of(counts, request.args), {"Cache-Control": "no-store"}

    @app.get("/healthz")
    def alive() -> str:
        return "ok\n"

    return app


def serve(settings: DashboardSettings) -> None:
    host, port = settings.dashboard_host, settings.dashboard_port
    app = create_app(settings)
    try:
        server = create_server(app, host=host, port=port, max_request_body_size=1024)
    except (OSError, ValueError) as error:
        raise SentuitError(
            f"cannot serve on {host}:{port} ({error}): give another --port or --host"
        ) from None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    log.info("the dashboard is at http://%s:%s/", host, getattr(server, "effective_port", port))
    server.run()


def _is_ours(host: str, settings: DashboardSettings) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        named = ("localhost", settings.dashboard_host, *settings.dashboard_allowed_hosts)
        return name in named or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
