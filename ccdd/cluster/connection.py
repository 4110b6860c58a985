"""Joining a Ray cluster, or starting one here. A process joins one cluster, for the rest of its life."""

import atexit
import contextlib
import importlib.util
import ipaddress
import logging
import os
import secrets
import shutil
import signal
import socket
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from ccdd.errors import CcddError
from ccdd.workers import core_count

LOCAL, AUTO = "local", "auto"
NAMESPACE = "ccdd"
REACH_WITHIN_S = 5.0
LEAVE_WITHIN_S = 2.0
# Our own processes inherit this, and so join their parent's cluster, even a local one.
JOINED_VARIABLE = "CCDD_RAY_ADDRESS"
# Ray's sockets live in its temporary folder, and a socket's path holds only 107 bytes.
_SHORT_FOLDER = "/tmp"
# Ray reads these as it is imported.
_SWITCHED_OFF = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A late call would otherwise start a cluster of its own.
    "RAY_ENABLE_AUTO_CONNECT": "0",
}

_joining = threading.Lock()
_has_joined = False
_leaving = threading.Event()
_background: weakref.WeakSet[threading.Thread] = weakref.WeakSet()


class ClusterError(CcddError):
    """Ray is missing, or its cluster cannot be used."""


def connect(address: str, cores: int | None = None) -> None:
    """Join the cluster, unless this process is in one. `cores` is the size of a local one."""
    global _has_joined
    with _joining:
        if _has_joined:
            return
        if importlib.util.find_spec("ray") is None:
            raise ClusterError("This needs Ray. Install it with `pip install 'ccdd[cluster]'`.")
        address = os.environ.get(JOINED_VARIABLE) or address
        os.environ |= _SWITCHED_OFF
        is_on_loopback = address == LOCAL or (address != AUTO and _is_loopback(head_of(address)[0]))
        import ray

        if not ray.is_initialized():
            if is_on_loopback:
                keep_to_loopback()
            with _keeping_our_sigterm_handler():
                _start_here(cores or core_count()) if address == LOCAL else _join(address)
        os.environ[JOINED_VARIABLE] = ray.get_runtime_context().gcs_address
        # Exit handlers run in reverse, so this one comes before Ray's.
        atexit.register(_leave)
        _has_joined = True


def in_background(function: Callable[[threading.Event], None]) -> None:
    """Run a function that uses Ray on a thread. It must return once its event is set: Ray then stops."""
    thread = threading.Thread(target=function, args=(_leaving,), daemon=True)
    _background.add(thread)
    thread.start()


def head_of(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    raise ClusterError(f"'{address}' is no address of a Ray cluster. Give HOST:PORT, `auto` or `local`.")


def keep_to_loopback() -> None:
    """Ray otherwise replaces 127.0.0.1 with the address that has a route to the internet."""
    from ray._private import ray_constants

    # The variable is for the processes that Ray starts. This one has read it already.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False


def without_side_processes() -> contextlib.AbstractContextManager[Any]:
    """Even with usage reports off, a head's API server asks three clouds' metadata services who they are.

    Ray has no switch for it, and without a dashboard the server has no other job. The monitors serve
    autoscaling and the relay of logs, and would only delay the start.
    """
    from unittest import mock

    unwanted = dict.fromkeys(["start_api_server", "start_monitor", "start_log_monitor"], mock.DEFAULT)
    return mock.patch.multiple("ray._private.node.Node", **unwanted)


def _start_here(cores: int) -> None:
    folder = tempfile.mkdtemp(prefix="ccdd-ray-", dir=os.environ.get("RAY_TMPDIR", _SHORT_FOLDER))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    # Whoever can talk to Ray can run code, and every user of this machine can reach loopback.
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with without_side_processes():
        _init(LOCAL, num_cpus=cores, include_dashboard=False, _temp_dir=folder)


def _leave() -> None:
    _leaving.set()
    deadline_s = time.monotonic() + LEAVE_WITHIN_S
    for thread in list(_background):
        thread.join(max(deadline_s - time.monotonic(), 0))


def _join(address: str) -> None:
    import ray

    try:
        # Ray would try a dead address for many minutes.
        if address != AUTO:
            socket.create_connection(head_of(address), REACH_WITHIN_S).close()
        _init(address)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise ClusterError(f"Cannot join the Ray cluster at '{address}': {error}") from error


def _init(address: str, **options: Any) -> None:
    import ray

    # Standard output is for results. Whatever `log_to_driver` says, Ray prints there when a node dies.
    ray._private.worker._worker_logs_enabled = False
    # Under `uv run`, Ray would copy the working folder to every node. It may have read its variable already.
    ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    # Ray's workers import from the working folder, which may be one of uploads.
    with contextlib.chdir("/"):
        ray.init(address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.ERROR, **options)
    # Ray's own exit handler would first sleep, to wait for logs.
    atexit.register(ray.shutdown)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextlib.contextmanager
def _keeping_our_sigterm_handler() -> Iterator[None]:
    """Ray's would end the daemon without closing its alerts."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
