"""Serves the page, the counts as JSON and CSV, and gauges for Prometheus. It only reads."""

import ipaddress
import logging
import signal
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, cast
from urllib.parse import urlsplit

from flask import Flask, Response, request, send_file
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    generate_latest,
    start_http_server,
)
from waitress.server import create_server

from sentuit.analysis.filters import Filter
from sentuit.analysis.report import CAVEATS
from sentuit.dashboard.gauges import SubjectGauges
from sentuit.errors import SentuitError, Unavailable
from sentuit.querying.counts import Counts
from sentuit.settings import DashboardSettings

log = logging.getLogger(__name__)

MOST_TERMS_A_REQUEST = 50

_PARAMETERS = ("term", "variant", "last", "since", "until", "grain", "tz", "retweets")
_YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_HEADERS = {
    # The chart library writes style attributes.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def create_app(settings: DashboardSettings) -> Flask:
    app, counts = Flask(__name__), Counts(settings)
    gauges = app.extensions["gauges"] = CollectorRegistry()
    gauges.register(SubjectGauges(counts, settings.dashboard_gauges))
    chart_library = str(files("plotly") / "package_data/plotly.min.js")

    @app.before_request
    def refuse_foreign_hosts() -> Response | None:
        """Prevents DNS rebinding, by which another site could read this page."""
        if _is_ours(request.host, settings):
            return None
        advice = "This host name is not allowed: add it to SENTUIT_DASHBOARD_ALLOWED_HOSTS.\n"
        return Response(advice, 400, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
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
    def view() -> dict[str, Any]:
        """All that one refresh of the page shows."""
        asked = _filter_of(request.args)
        overview = counts.overview(**asked | {"grain": asked.get("grain", "auto")})
        until = overview.report.counted_until
        age = until and (datetime.now(UTC) - until).total_seconds()
        return overview.model_dump(mode="json") | {"age_seconds": age, "caveats": CAVEATS}

    @app.get("/bucket")
    def bucket() -> dict[str, Any]:
        """What a click on a bucket shows. It uses the tweets stored in Redis, and not Kafka."""
        parameters = request.args.to_dict()
        polarity, asked = parameters.pop("polarity", None), _filter_of(parameters)
        explanation = counts.explain(stored=True, **asked | {"polarity": polarity})
        return {
            "report": counts.query(**asked).model_dump(mode="json"),
            "explanation": explanation.model_dump(mode="json"),
            "tweets": explanation.sample,
        }

    @app.get("/api/counts.<any(json, csv):form>")
    def export(form: str) -> Response:
        """What `sentuit counts` prints with --json or --csv."""
        terms, asked = request.args.getlist("term"), _filter_of(request.args)
        if len(terms) > MOST_TERMS_A_REQUEST:
            raise SentuitError(f"at most {MOST_TERMS_A_REQUEST} terms can be compared at once")
        answer = counts.compare([term or None for term in terms or [""]], **asked)
        if form == "csv":
            return Response(answer.to_csv(), mimetype="text/csv")
        return Response(answer.to_json(), mimetype="application/json")

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(gauges), content_type=CONTENT_TYPE_LATEST)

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
    # A second port lets Prometheus in from elsewhere, while the page's tweets stay on loopback.
    if gauges_port := settings.dashboard_metrics_port:
        try:
            start_http_server(gauges_port, settings.metrics_host, app.extensions["gauges"])
        except OSError as error:
            raise SentuitError(
                f"cannot serve gauges on {settings.metrics_host}:{gauges_port} ({error}): "
                "set another SENTUIT_DASHBOARD_METRICS_PORT"
            ) from None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    log.info("the dashboard is at http://%s:%s/", host, getattr(server, "effective_port", port))
    server.run()


def _filter_of(parameters: Mapping[str, str]) -> Filter:
    """An unknown parameter is refused, because ignoring it would answer another question."""
    if unknown := parameters.keys() - _PARAMETERS:
        raise SentuitError(f"{min(unknown)[:40]!r} is not one of {', '.join(_PARAMETERS)}")
    given = {name: value for name, value in parameters.items() if value}
    retweets = _YES_OR_NO.get(given.pop("retweets", "yes").lower())
    if retweets is None:
        raise SentuitError("retweets is yes or no")
    timezone = given.pop("tz", None)
    return cast(Filter, {**given, "timezone": timezone, "retweets": retweets})


def _is_ours(host: str, settings: DashboardSettings) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        named = ("localhost", settings.dashboard_host, *settings.dashboard_allowed_hosts)
        return name in named or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
