"""A real Ray cluster of several nodes, on loopback. As a script, it is `ray start` without the API server."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from ccdd.cluster import connection
from ccdd.cluster.layout import NODE_LABEL
from ccdd.daemon.child import die_with_parent

PATIENCE_S = 180
STORE_BYTES = 100 << 20
ROOT = Path(__file__).parents[2]


class Cluster:
    """The first node is the head, and cannot be killed. Commands need `environment` to get in."""

    def __init__(self, cores_by_node):
        self._cores = cores_by_node
        self._head = next(iter(cores_by_node))
        self._nodes = {}
        self.starts = 0
        self.folder = Path(tempfile.mkdtemp(prefix="ccdd-ray-", dir="/tmp"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"
        self.environment = {
            "RAY_TMPDIR": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.push(self)
            self.start(*self._cores)
            stack.pop_all()
        return self

    def __exit__(self, *_):
        for name in reversed(list(self._nodes)):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, *names):
        """Those that are not running, one by one: nodes that start together choose the same socket."""
        for name in names:
            if name not in self._nodes:
                self._start(name)
                self.starts += 1

    def _start(self, name):
        log_file = self.folder / f"{name}.log"
        with log_file.open("w") as log:
            self._nodes[name] = node = subprocess.Popen(
                [sys.executable, "-u", "-m", "tests.cluster.nodes", *self._options(name)],
                cwd=ROOT,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )
        deadline_s = time.monotonic() + PATIENCE_S
        while "Ray runtime started" not in log_file.read_text():
            assert node.poll() is None and time.monotonic() < deadline_s, log_file.read_text()
            time.sleep(0.1)

    def kill(self, name):
        """All of a node's processes at once, as a power cut would."""
        # A process may be starting another just then.
        while self.process_ids(name):
            self.signal(name, signal.SIGKILL)
            self._nodes[name].wait()
        del self._nodes[name]

    def signal(self, name, number, title=""):
        for process_id in self.process_ids(name, title):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process_id, number)

    def process_ids(self, name, title=""):
        """Those of the session that this node leads, with this text in their command line."""
        found = []
        for process_id in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            with contextlib.suppress(OSError):
                is_ours = os.getsid(process_id) == self._nodes[name].pid
                # A process that has ended has no command line.
                if is_ours and (line := Path(f"/proc/{process_id}/cmdline").read_text()) and title in line:
                    found.append(process_id)
        return found

    def _options(self, name):
        head = ["--head", f"--port={self._port}", "--include-dashboard=false"]
        return [
            *(head if name == self._head else [f"--address={self.address}"]),
            *("--node-ip-address=127.0.0.1", "--min-worker-port=0", "--max-worker-port=0"),
            *("--dashboard-agent-listen-port=0", "--disable-usage-stats"),
            f"--num-cpus={self._cores[name]}",
            f"--object-store-memory={STORE_BYTES}",
            f"--labels={NODE_LABEL}={name}",
            "--block",
        ]


if __name__ == "__main__":
    from ray._private import ray_constants
    from ray.scripts.scripts import start

    # That setting allows only one node, so it is for the processes below. This one is told its address.
    connection.keep_to_loopback()
    ray_constants.ENABLE_RAY_CLUSTER = True
    own_address = mock.patch("ray._private.services.node_ip_address_from_perspective", lambda *_: "127.0.0.1")
    with connection.without_side_processes(), own_address:
        start()
