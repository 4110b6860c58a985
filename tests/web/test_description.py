"""Schemathesis sends valid and invalid requests to every operation of a real daemon.

CCDD_EXAMPLES says how many of each kind.
"""

import contextlib
import itertools
import os
import socket
from collections import Counter

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import checks
from schemathesis.core.control import SkipTest

from ccdd.daemon.journal.writer import Journal
from tests.daemon.journalling import PATIENCE_S, airing, record
from tests.web.live import running

QUICK = settings(
    max_examples=int(os.environ.get("CCDD_EXAMPLES", 10)),
    phases=[Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=HealthCheck,
)
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def live(index, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzed")
    with Journal(folder / "state") as journal:
        record(journal, airing(reference="beta"), jpeg=b"\xff\xd8")
    with running(index, folder) as live:
        yield live


@pytest.fixture(scope="module")
def real_ids(live, inset_upload):
    """Generated ids would hardly ever get past a 404."""
    scan = live.scan(inset_upload)
    alert_id = live.api.get("/v1/alerts").json()["alerts"][0]["alert"]
    ids = {"scan_id": scan["id"], "claim_id": scan["claims"][0]["id"], "alert_id": alert_id}
    return itertools.cycle([ids | {"reference_id": "alpha", "name": "tv"}, {}])


@pytest.fixture(scope="module")
def dead_end():
    """A port of our own that accepts nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


def confine_feed(case, url):
    """The daemon would connect to whatever address was generated."""
    if not isinstance(case.body, dict):
        case.body = []
    elif "url" in case.body:
        case.body["url"] = url


def try_case(case, live, ids, dead_end):
    method = case.method.upper()
    # By its beginning, since a generated name may be empty.
    if case.path.startswith("/v1/feeds") and method == "POST":
        confine_feed(case, dead_end)
    if method != "DELETE":
        case.path_parameters = {name: ids.get(name, value) for name, value in case.path_parameters.items()}
    if case.path == "/v1/events":
        # The stream has no end, so only its head is asked for.
        case.method = "HEAD"
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": live.api.headers["authorization"]}
        answer = case.call(live.address, session, headers, allow_redirects=False, timeout=PATIENCE_S)
    if case.path == "/v1/feeds" and answer.status_code == 201:
        live.api.delete(f"/v1/feeds/{answer.json()['name']}").raise_for_status()
    case.validate_response(answer, checks=CHECKS if case.method != "HEAD" else [checks.not_a_server_error])
    return answer.status_code


def test_no_request_brings_a_server_error_and_every_answer_is_described(live, real_ids, dead_end, subtests):
    description = schemathesis.openapi.from_dict(live.api.get("/openapi.json").json())
    # Otherwise most invalid requests would merely lack the token, and reach no route.
    description.config.generation.update(with_security_parameters=False)
    statuses = Counter()
    for found, mode in itertools.product(description.get_all_operations(), schemathesis.GenerationMode):

        @given(found.ok().as_strategy(generation_mode=mode))
        @QUICK
        def try_cases(case):
            statuses[try_case(case, live, next(real_ids), dead_end)] += 1

        # An operation without input has no invalid requests.
        with subtests.test(f"{found.ok().label}, {mode}"), contextlib.suppress(SkipTest, Unsatisfiable):
            try_cases()
    print(f"{len(list(description.get_all_operations()))} operations answered {dict(statuses)}")
    assert {200, 201, 202, 404, 422} <= statuses.keys()
