"""The pages. Each address gets the same empty frame, whose script asks the API for the rest."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from ccdd.web.scopes import OPEN

STATIC = Path(__file__).with_name("static")
_SECTIONS = ("alerts", "scans", "claims", "references")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def page_routes() -> APIRouter:
    router = APIRouter(dependencies=[OPEN], include_in_schema=False)
    files = {path.name: (path.read_bytes(), _MEDIA_TYPES.get(path.suffix)) for path in STATIC.iterdir()}

    @router.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404, "There is no such file.")
        return Response(files[name][0], media_type=files[name][1])

    async def frame() -> Response:
        return await static("index.html")

    for path in ("/", *(f"/{section}{item}" for section in _SECTIONS for item in ("", "/{id:path}"))):
        router.get(path)(frame)
    return router
