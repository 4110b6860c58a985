"""`ccdd serve`: joins the journal, the supervisor and the HTTP server."""

import logging
import signal
import threading

from ccdd.cluster.opening import open_searcher
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.settings import CommandLine
from ccdd.daemon.supervisor import Supervisor, WarmUp
from ccdd.web import tokens
from ccdd.web.access import is_loopback
from ccdd.web.app import create_app
from ccdd.web.server import bind, serving

log = logging.getLogger(__name__)


def run_daemon(command_line: CommandLine, warm_up: WarmUp, stop: threading.Event) -> None:
    settings = command_line.settings()
    state = settings.config.state
    open_searcher(settings.config.index).close()
    with Journal(state) as journal, bind(settings.listen) as listener:
        log.info("The state folder is '%s'.", state)
        on_loopback = is_loopback(listener.getsockname()[0])
        if not tokens.in_force(state) and not on_loopback:
            log.warning("This address needs tokens, and there is none. Make one with `ccdd token add`.")
        supervisor = Supervisor(settings, journal, warm_up)
        signal.signal(signal.SIGHUP, lambda *_: supervisor.reload_soon(command_line.settings))
        with serving(create_app(supervisor, on_loopback=on_loopback), listener):
            supervisor.run(stop)
