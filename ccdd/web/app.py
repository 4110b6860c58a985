"""The HTTP app: probes, metrics and the API, behind the guard."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from ccdd.daemon.supervisor import Supervisor
from ccdd.web.access import Guard
from ccdd.web.alerts import alert_routes
from ccdd.web.event_stream import event_routes
from ccdd.web.feeds import feed_routes
from ccdd.web.problems import answer_errors_as_problems

LARGEST_BODY_BYTES = 65_536


def create_app(supervisor: Supervisor, *, on_loopback: bool) -> FastAPI:
    # FastAPI's documentation pages would load scripts from the internet.
    app = FastAPI(title="ccdd", docs_url=None, redoc_url=None, max_body_size=LARGEST_BODY_BYTES)
    app.add_middleware(Guard, on_loopback=on_loopback, token=lambda: supervisor.settings.token)
    answer_errors_as_problems(app)
    for routes in (feed_routes(supervisor), alert_routes(supervisor.journal.state), event_routes(supervisor)):
        app.include_router(routes)
    disable_created_metrics()  # type: ignore[no-untyped-call]

    @app.get("/healthz")
    async def healthz() -> Response:
        """200 while the supervisor runs its loop. Restart the daemon when this fails."""
        return _verdict("ok", None if supervisor.is_healthy else "stalled")

    @app.get("/readyz")
    async def readyz() -> Response:
        """200 once the index and kernels are loaded and while the disk has room, whatever the feeds do."""
        return _verdict("ready", supervisor.why_not_ready)

    @app.get("/metrics")
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(supervisor.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


def _verdict(well: str, trouble: str | None) -> Response:
    return PlainTextResponse(f"{trouble or well}\n", 503 if trouble else 200)
