"""Runs the web app beside the supervisor's loop."""

import contextlib
import logging
import os
import re
import socket
import threading
from collections.abc import Iterator

import uvicorn
from fastapi import FastAPI

from ccdd.daemon.config import ConfigError

log = logging.getLogger(__name__)

SHUTDOWN_S = 1
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[A-Za-z0-9_.-]+)):(?P<port>[0-9]{1,5})")


def bind(address: str) -> socket.socket:
    """Listen on `HOST:PORT`. Port 0 takes any free port."""
    parts = _ADDRESS.fullmatch(address)
    if not parts or int(parts["port"]) > 65535:
        raise ConfigError(f"The address '{address}' is not HOST:PORT, as in 127.0.0.1:9480 or [::1]:9480.")
    family = socket.AF_INET6 if parts["ipv6"] else socket.AF_INET
    try:
        listener = socket.create_server((parts["ipv6"] or parts["host"], int(parts["port"])), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise ConfigError(
            f"Cannot listen on {address}: {cause}. Choose another address with --listen."
        ) from error
    # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    """Answer requests for as long as the block runs."""
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_S,
    )
    server = uvicorn.Server(settings)
    host, port = listener.getsockname()[:2]
    log.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2 * SHUTDOWN_S)
