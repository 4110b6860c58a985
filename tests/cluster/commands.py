"""ccdd's commands as processes. The tests' own process never joins a cluster, since it could not leave."""

import json
import subprocess
import sys

from ccdd.daemon.child import die_with_parent
from tests.cluster.nodes import PATIENCE_S

MODULES = {"ccdd": "from ccdd.cli import app", "ccdd-index": "from index_tools.cli import app"}


def begin(program, *arguments, prelude="", **options):
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"{prelude}\n{MODULES[program]}; app()", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # Unbuffered, so that reading one line leaves the others to `finish`.
        bufsize=0,
        preexec_fn=die_with_parent,
        **options,
    )


def finish(process, status=0):
    """Its standard output and error."""
    try:
        output, errors = (text.decode() for text in process.communicate(timeout=PATIENCE_S))
    finally:
        process.kill()
    assert process.returncode == status, (output, errors)
    assert "Traceback" not in errors, errors
    return output, errors


def run(program, *arguments, status=0, **options):
    return finish(begin(program, *arguments, **options), status)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def scans(text):
    by_query = {scan["query"]: scan for scan in lines(text)}
    assert len(by_query) == len(lines(text))
    return by_query
