"""`ccdd demo`."""

import signal

import typer

from ccdd import terminal


def demo() -> None:
    """Watch the daemon find two disguised copies in a sample stream. Needs no files and no network."""
    from ccdd.demo.show import run_demo

    # Clean up as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with terminal.plain_errors():
        if not run_demo():
            raise typer.Exit(1)
