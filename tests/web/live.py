"""A real daemon on a copy of the index, and footage to send to it."""

import contextlib
import shutil
from dataclasses import dataclass

import httpx

from ccdd.demo import sender
from ccdd.demo.daemon_process import DaemonProcess
from ccdd.web import tokens
from tests.daemon.journalling import PATIENCE_S

MARKUP = """<img src=x onerror="alert(1)"><script>alert(2)</script>&amp;"""
# As a file's name can hold it: no slash, and no quote for a browser to escape.
MARKUP_NAME = "<img src=x onerror=alert(1)><b>&amp; 100% #1?"


@dataclass(frozen=True)
class Live:
    address: str
    api: httpx.Client
    """With the token of the admin, ada."""
    secrets: dict[str, str]
    feed_port: int
    process: DaemonProcess

    def scan(self, path, name="upload.mp4", **fields):
        answer = self.api.post("/v1/scans?wait=true", data=fields, files={"file": (name, path.read_bytes())})
        return answer.raise_for_status().json()


@contextlib.contextmanager
def running(index, folder):
    state, port = folder / "state", sender.free_udp_port()
    scopes = {"ada": "admin", "reader": "read", "platform": "scan"}
    secrets = {name: tokens.add(state, name, [scope]) for name, scope in scopes.items()}
    # On a busy machine, workers that give way would hardly get a turn.
    config = folder / "ccdd.toml"
    config.write_text("uploads.niceness = 0")
    own_index = shutil.copytree(index, folder / "index")
    with DaemonProcess(own_index, {"tv": f"udp://127.0.0.1:{port}"}, state=state, config=config) as process:
        address, headers = process.wait_until_ready(), {"authorization": f"Bearer {secrets['ada']}"}
        with httpx.Client(base_url=address, headers=headers, timeout=PATIENCE_S, trust_env=False) as api:
            yield Live(address, api, secrets, port, process)
    assert "Traceback" not in process.log
