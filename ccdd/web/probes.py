"""What orchestrators and Prometheus ask."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from ccdd.daemon.supervisor import Supervisor
from ccdd.web.scopes import OPEN, READ

_TROUBLE: dict[int | str, dict[str, Any]] = {503: {"description": "Why not.", "content": {"text/plain": {}}}}


def probe_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(default_response_class=PlainTextResponse)
    disable_created_metrics()  # type: ignore[no-untyped-call]

    @router.get("/healthz", dependencies=[OPEN], responses=_TROUBLE)
    async def healthz() -> Response:
        """200 while the supervisor runs its loop. Restart the daemon when this fails."""
        return _verdict("ok", None if supervisor.is_healthy else "stalled")

    @router.get("/readyz", dependencies=[OPEN], responses=_TROUBLE)
    async def readyz() -> Response:
        """200 once the index and kernels are loaded and while the disk has room, whatever the feeds do."""
        return _verdict("ready", supervisor.why_not_ready)

    @router.get("/metrics", dependencies=[READ])
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(supervisor.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


def _verdict(well: str, trouble: str | None) -> Response:
    return PlainTextResponse(f"{trouble or well}\n", 503 if trouble else 200)
