"""/v1/feeds. Of a feed's URL, only the protocol is ever shown."""

from typing import Any

from fastapi import APIRouter, HTTPException, Response

from ccdd.daemon.config import Feed
from ccdd.daemon.feed_status import Condition
from ccdd.daemon.roster import NewFeed
from ccdd.daemon.supervisor import Supervisor
from ccdd.web.scopes import ADMIN, READ

_NO_SUCH_FEED = "There is no such feed."


def feed_routes(supervisor: Supervisor) -> APIRouter:
    router = APIRouter(prefix="/v1/feeds", dependencies=[READ])
    roster = supervisor.roster

    def describe(feed: Feed) -> dict[str, Any]:
        monitor = supervisor.monitors.get(feed.name)
        return {
            "name": feed.name,
            "protocol": feed.protocol,
            "programme": feed.programme,
            "declared_by": "settings" if roster.is_configured(feed.name) else "api",
            **(monitor.status.now if monitor and not monitor.is_stopping else Condition()).as_json(),
        }

    @router.get("")
    def list_feeds() -> dict[str, Any]:
        """Every feed and its state, by name."""
        return {"feeds": [describe(feed) for _, feed in sorted(roster.feeds.items())]}

    @router.get("/{name}")
    def get_feed(name: str) -> dict[str, Any]:
        """One feed and its state."""
        if feed := roster.feeds.get(name):
            return describe(feed)
        raise HTTPException(404, _NO_SUCH_FEED)

    @router.get(
        "/{name}/picture",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}, 204: {"description": "It has shown none yet."}},
    )
    async def get_picture(name: str) -> Response:
        """Its latest picture. That is renewed once a minute, and within seconds of each request."""
        if name not in roster.feeds:
            raise HTTPException(404, _NO_SUCH_FEED)
        if monitor := supervisor.monitors.get(name):
            monitor.wants_snapshot = True
            if jpeg := monitor.snapshot_jpeg:
                return Response(jpeg, media_type="image/jpeg")
        return Response(status_code=204)

    @router.post("", status_code=201, dependencies=[ADMIN])
    def add_feed(new: NewFeed) -> dict[str, Any]:
        """Watch a stream, from now on and after restarts."""
        return describe(roster.add(new))

    @router.delete("/{name}", status_code=204, dependencies=[ADMIN])
    def remove_feed(name: str) -> None:
        """Stop watching a feed that was added here. Its records stay."""
        if not roster.remove(name):
            raise HTTPException(404, _NO_SUCH_FEED)

    return router
