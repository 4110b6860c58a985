"""The HTTP routes."""

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from ccdd.daemon.supervisor import Supervisor


def create_app(supervisor: Supervisor) -> FastAPI:
    # FastAPI's documentation pages would load scripts from the internet.
    app = FastAPI(title="ccdd", docs_url=None, redoc_url=None)
    disable_created_metrics()  # type: ignore[no-untyped-call]

    @app.get("/healthz")
    async def healthz() -> Response:
        """200 while the supervisor runs its loop. Restart the daemon when this fails."""
        return _verdict(supervisor.is_healthy, "ok", "stalled")

    @app.get("/readyz")
    async def readyz() -> Response:
        """200 once the index and kernels are loaded, whatever the feeds' state."""
        return _verdict(supervisor.is_ready, "ready", "not ready")

    @app.get("/metrics")
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(supervisor.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


def _verdict(passed: bool, yes: str, no: str) -> Response:
    return PlainTextResponse(f"{yes if passed else no}\n", 200 if passed else 503)
