"""A daemon that screens uploads, in the test's own process, and a caller of it."""

import contextlib
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

from ccdd.daemon.config import Config
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.settings import Settings
from ccdd.daemon.supervisor import Supervisor
from ccdd.daemon.uploads.settings import UploadSettings
from ccdd.web.app import create_app
from ccdd.web.server import bind, serving
from tests.daemon.journalling import PATIENCE_S, eventually, journalled_events


class Caller(httpx.Client):
    def __init__(self, address):
        super().__init__(base_url=address, timeout=PATIENCE_S, trust_env=False)

    def send_video(self, video, *, name=None, key=None, wait=False, **fields):
        """A path, or bytes."""
        file = (
            (name or video.name, video.read_bytes()) if isinstance(video, Path) else (name or "a.mp4", video)
        )
        headers = {"idempotency-key": key} if key else {}
        return self.post(
            "/v1/scans", params={"wait": wait}, files={"file": file}, data=fields, headers=headers
        )

    def scan(self, video, **options):
        answer = self.send_video(video, wait=True, **options)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def read(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def claim_with_clip(self, brief):
        path = f"/v1/claims/{brief['id']}"
        eventually(lambda: self.read(path)["evidence"]["status"] != "pending")
        return self.read(path)

    def metric(self, series):
        lines = self.get("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{series} "))


@dataclass
class Screening:
    supervisor: Supervisor
    caller: Caller
    state: Path

    @contextlib.contextmanager
    def configured(self, rules=None, **uploads):
        """As a reload would."""
        old = self.supervisor.settings
        changed = old.uploads.model_copy(update=uploads)
        self.supervisor.settings = replace(old, uploads=changed, rules=rules or old.rules)
        try:
            yield
        finally:
            self.supervisor.settings = old

    def events_of(self, scan_id):
        return [event for event in journalled_events(self.state) if event.get("scan") == scan_id]

    def spooled(self):
        return self.supervisor.uploads.shelf.spooled_ids()


@contextlib.contextmanager
def screening(index, state, **uploads):
    # On a loaded machine, workers that give way would hardly run.
    settings = Settings(
        Config(index, (), state), uploads=UploadSettings(**{"workers": 2, "niceness": 0} | uploads)
    )
    stop = threading.Event()
    with Journal(state) as journal, bind("127.0.0.1:0") as listener:
        supervisor = Supervisor(settings, journal, warm_up=str)
        loop = threading.Thread(target=supervisor.run, args=[stop])
        with (
            serving(create_app(supervisor, on_loopback=True), listener),
            Caller(f"http://127.0.0.1:{listener.getsockname()[1]}") as caller,
        ):
            loop.start()
            try:
                eventually(lambda: supervisor.why_not_ready is None)
                yield Screening(supervisor, caller, state)
            finally:
                stop.set()
                loop.join()
