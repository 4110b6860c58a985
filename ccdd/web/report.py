"""`ccdd scan --report`: the evidence as one self-contained HTML file, made of the pages' own code."""

import base64
import functools
import hashlib
import os
import re
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from ccdd.daemon.events import iso_time
from ccdd.errors import CcddError
from ccdd.matching.results import Scan
from ccdd.workers import run_jobs

_STATIC = Path(__file__).with_name("static")
# Each after those that it imports.
_SCRIPTS = ("dom.js", "format.js", "bars.js", "region.js", "player.js", "evidence.js", "report.js")
_STYLES = ("base.css", "evidence.css")
_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; media-src blob:; base-uri 'none';
  form-action 'none'; style-src 'sha256-{{ style_hash }}'; script-src 'sha256-{{ script_hash }}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Copy report</title>
<style>{{ style | safe }}</style>
<main>Open this report in a browser that runs JavaScript.</main>
<script type="application/json" id="report">{{ report | tojson }}</script>
<script type="module">{{ script | safe }}</script>
</html>
"""


def require_writable(path: Path) -> None:
    """So that a typo shows before the scan, not after it, and no video is taken for the report's name."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise CcddError(f"The report's name must end in .html, unlike '{path}'.")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CcddError(f"Cannot write the report '{path}': its folder is missing, or the name is closed.")


def write_report(path: Path, index: Path, scans: Sequence[Scan], cores: int = 1) -> None:
    """It is for the other party, so it names no folder and no rule."""
    work = functools.partial(_video, index)
    videos = run_jobs(work, scans, cores, on_failure=_without_clips)
    report = {
        "version": version("ccdd"),
        "time": iso_time(time.time()),
        "videos": sorted(videos, key=lambda video: (not video["findings"], video["name"])),
    }
    style = _joined(_STYLES)
    script = re.sub(r"^import .*\n", "", _joined(_SCRIPTS), flags=re.MULTILINE)
    page = jinja2.Template(_TEMPLATE, autoescape=True).render(
        report=report, style=style, script=script, style_hash=_hash(style), script_hash=_hash(script)
    )
    try:
        path.write_text(page, "utf-8")
    except OSError as error:
        raise CcddError(f"Cannot write the report '{path}': {error.strerror}.") from error


def _video(index: Path, scan: Scan) -> dict[str, Any]:
    from ccdd.cluster.opening import open_library, open_searcher
    from ccdd.exhibits.making import make_exhibit

    video = _without_clips(scan, "")
    if not scan.copies:
        return video
    with Path(scan.query).open("rb") as file:
        video["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    with open_searcher(index, may_be_empty=True) as searcher:
        for finding in video["findings"]:
            reference_id = finding["reference"]["id"]
            if reference := searcher.reference(reference_id):
                labels = {"title": reference.labels.title, "owner": reference.labels.owner}
                finding["reference"] |= labels | {"seconds": reference.seconds, "sha256": reference.sha256}
            copies = [copy for copy in scan.copies if copy.reference == reference_id]
            try:
                exhibit = make_exhibit(searcher, open_library(index), Path(scan.query), copies)
                finding |= {"exhibit": exhibit.as_json(), "mp4": base64.b64encode(exhibit.mp4).decode()}
            except CcddError as error:
                finding["failure"] = str(error)
    return video


def _without_clips(scan: Scan, cause: str) -> dict[str, Any]:
    video, findings = scan.as_json(), dict[str, Any]()
    for copy in video.pop("copies"):
        new = {"reference": {"id": copy["reference"]}, "copies": [], "failure": cause}
        finding = findings.setdefault(copy["reference"], new)
        finding["copies"].append(copy)
        finding["reference"]["seconds"] = max(each["reference_end"] for each in finding["copies"])
    name = Path(video.pop("query")).name
    return video | {"name": name, "findings": list(findings.values())}


def _joined(names: Sequence[str]) -> str:
    return "".join((_STATIC / name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
