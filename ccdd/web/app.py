"""The HTTP app: probes, metrics, the API and the pages, behind the guard."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ccdd.cluster.opening import open_library
from ccdd.daemon.supervisor import Supervisor
from ccdd.web.access import LARGEST_BODY_BYTES, Guard
from ccdd.web.alerts import alert_review_routes, alert_routes
from ccdd.web.claims import claim_routes
from ccdd.web.description import describe
from ccdd.web.event_stream import event_routes
from ccdd.web.feeds import feed_routes
from ccdd.web.find import find_routes
from ccdd.web.pages import page_routes
from ccdd.web.probes import probe_routes
from ccdd.web.problems import EscapedJSONResponse, answer_errors_as_problems
from ccdd.web.reference_adding import reference_adding_routes
from ccdd.web.references import reference_routes
from ccdd.web.scans import scan_routes
from ccdd.web.scopes import READ
from ccdd.web.sessions import Callers, session_routes
from ccdd.web.timelines import timeline_routes


def create_app(supervisor: Supervisor, *, on_loopback: bool) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(
        title="ccdd",
        version=version("ccdd"),
        openapi_url=None,
        default_response_class=EscapedJSONResponse,
    )
    callers = Callers(supervisor.journal.state, on_loopback=on_loopback)
    # Behind the guard: before it, this would answer in the guard's place, and not with a problem.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_BODY_BYTES)
    app.add_middleware(Guard, routes=app.routes, callers=callers)
    answer_errors_as_problems(app)
    library = open_library(supervisor.settings.config.index)
    for routes in (
        probe_routes(supervisor),
        session_routes(callers),
        feed_routes(supervisor),
        timeline_routes(supervisor),
        event_routes(supervisor),
        alert_routes(supervisor.journal.state),
        alert_review_routes(supervisor),
        scan_routes(supervisor),
        claim_routes(supervisor),
        find_routes(supervisor),
        reference_routes(library),
        reference_adding_routes(supervisor, library),
        page_routes(),
    ):
        app.include_router(routes)

    @app.get("/openapi.json", dependencies=[READ], include_in_schema=False)
    def description() -> dict[str, Any]:
        return describe(app)

    return app
