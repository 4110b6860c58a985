import io
from dataclasses import replace

import av

from ccdd.cluster.opening import open_library
from ccdd.daemon.journal.database import reading
from ccdd.index.store import open_store
from ccdd.ingest.adding import add_files
from ccdd.web.scan_schemas import ClaimRecord, ScanRecord
from tests.daemon.journalling import airing, eventually, journalled_events, record


def traces_of(state, *secrets):
    files = [path for path in state.rglob("*") if path.is_file()]
    return [(path.name, secret[:20]) for path in files for secret in secrets if secret in path.read_bytes()]


def library_of(daemon):
    return open_library(daemon.supervisor.settings.config.index)


def test_a_claim_keeps_what_an_appeal_needs(daemon, caller, pirated):
    scan = caller.scan(pirated, external_id="appeal")
    claim, beta = caller.claim_with_clip(scan["claims"][0]), library_of(daemon).reference("beta")
    assert (claim["sha256"], claim["external_id"], claim["copies"]) == (
        scan["sha256"],
        "appeal",
        scan["copies"],
    )
    assert claim["rule_terms"] == {"name": "default.match", "decision": "review"}
    version = claim["reference_version"]
    assert (version["sha256"], version["revision"]) == (beta.sha256, beta.labels.revision)
    with av.open(io.BytesIO(caller.get(claim["evidence"]["clip"]).content)) as clip:
        assert 3 < clip.duration / av.time_base < 5
    assert claim in caller.read("/v1/claims", reference="beta", status="pending", decision="review")["claims"]


def test_reviews_are_kept_and_settle_the_decision(daemon, caller, pirated):
    scan = caller.scan(pirated)
    path = f"/v1/claims/{scan['claims'][0]['id']}/reviews"
    for verdict in ("confirmed", "confirmed", "dismissed"):
        answer = caller.post(path, json={"verdict": verdict, "note": "<i>seen</i>", "reviewer": "desk 2"})
    assert answer.status_code == 201
    for model, described in ((ScanRecord, scan), (ClaimRecord, answer.json())):
        assert model.model_validate(described).model_fields_set == set(described)
    reviews = answer.json()["reviews"]
    assert [review["verdict"] for review in reviews] == ["confirmed", "confirmed", "dismissed"]
    assert (reviews[0]["note"], reviews[0]["reviewer"]) == ("<i>seen</i>", "desk 2")
    assert scan["finished"] <= reviews[0]["time"] <= reviews[2]["time"]
    assert [(one["revision"], one["decision"], one["rule"]) for one in daemon.events_of(scan["id"])] == [
        (1, "review", "default.match"),
        (2, "block", "default.confirmed"),
        (3, "allow", "default.dismissed"),
    ]
    assert scan["id"] in [
        one["id"] for one in caller.read("/v1/scans", reference="beta", decision="allow")["scans"]
    ]
    assert caller.post(path, json={"verdict": "confirmed", "exclude": True}).status_code == 422
    assert caller.post("/v1/claims/nothing/reviews", json={"verdict": "confirmed"}).status_code == 404


def test_a_dismissal_can_become_an_exclusion(daemon, caller, pirated):
    claim = caller.claim_with_clip(caller.scan(pirated)["claims"][0])
    try:
        answer = caller.post(
            f"/v1/claims/{claim['id']}/reviews", json={"verdict": "dismissed", "exclude": True}
        )
        (copy,) = claim["copies"]
        assert answer.json()["reviews"][0]["excluded"] == [[copy["reference_start"], copy["reference_end"]]]
        assert caller.scan(pirated)["outcome"] == "clean"
    finally:
        library_of(daemon).relabel("beta", lambda labels: replace(labels, excluded_s=()))


def test_an_alert_is_reviewed_likewise(daemon, caller):
    alert = record(daemon.supervisor.journal, airing(reference="gone"))
    path = f"/v1/alerts/{alert}/reviews"
    assert caller.post(path, json={"verdict": "dismissed", "exclude": True}).status_code == 409
    answer = caller.post(path, json={"verdict": "dismissed", "note": "a trailer"}).json()
    assert (answer["review"], [review["note"] for review in answer["reviews"]]) == (
        "dismissed",
        ["a trailer"],
    )
    assert [one["alert"] for one in caller.read("/v1/alerts", review="dismissed")["alerts"]] == [alert]
    assert caller.read("/v1/alerts", review="pending")["alerts"] == []
    assert [one["type"] for one in journalled_events(daemon.state) if one.get("alert") == alert][
        -1
    ] == "copy.reviewed"


def test_a_purge_leaves_no_trace_in_the_state_folder(daemon, caller, pirated):
    video = pirated.read_bytes() + b"\0\0\0\x14freesecret-bytes"
    scan = caller.scan(
        video, name="secret-name", key="secret-key", external_id="secret-id", uploader="secret-who"
    )
    claim = caller.claim_with_clip(scan["claims"][0])
    caller.post(f"/v1/claims/{claim['id']}/reviews", json={"verdict": "confirmed", "note": "secret-note"})
    secrets = [b"secret-", scan["sha256"].encode()]
    eventually(lambda: not daemon.spooled())
    assert len(traces_of(daemon.state, *secrets)) >= 3
    status = caller.delete(f"/v1/scans/{scan['id']}").status_code
    assert (status, traces_of(daemon.state, *secrets)) == (204, [])
    assert not daemon.supervisor.uploads.shelf.exhibit(claim["id"]).exists()
    for path in (f"/v1/scans/{scan['id']}", f"/v1/claims/{claim['id']}", claim["evidence"]["clip"]):
        assert caller.get(path).status_code == 404
    assert [event["type"] for event in daemon.events_of(scan["id"])] == ["scan.purged"]
    assert caller.delete(f"/v1/scans/{scan['id']}").status_code == 404


def test_a_purge_that_a_reader_delays_says_so_and_is_completed(daemon, caller):
    scan = caller.scan(b"junk", name="secret-name")
    with reading(daemon.state):
        assert caller.delete(f"/v1/scans/{scan['id']}").status_code == 202
    eventually(lambda: not traces_of(daemon.state, b"secret-"))


def test_a_reference_that_arrives_late_revises_the_decision(daemon, caller, original):
    leak = caller.scan(original, external_id="leak")
    assert leak["decision"] == "allow"
    library = library_of(daemon)
    list(add_files(open_store(library.path), [original]))
    try:
        eventually(lambda: len(daemon.events_of(leak["id"])) == 2)
        event = daemon.events_of(leak["id"])[1]
        assert (event["type"], event["cause"], event["revision"]) == ("scan.revised", "back_search", 2)
        assert (event["outcome"], event["decision"], event["external_id"]) == ("match", "review", "leak")
        claim = caller.claim_with_clip(event["claims"][0])
        assert (claim["reference"], claim["back_search"], claim["evidence"]["status"]) == (
            "original",
            True,
            "ready",
        )
    finally:
        library.remove(["original"])


def test_uploads_go_when_their_retention_ends(daemon, caller, pirated):
    scan = caller.scan(pirated, name="secret-name")
    with daemon.configured(retention_days=1e-9):
        eventually(lambda: caller.read("/v1/scans")["scans"] == [])
    assert caller.get(f"/v1/claims/{scan['claims'][0]['id']}").status_code == 404
    eventually(lambda: not daemon.spooled() and not traces_of(daemon.state, b"secret-"))
    assert not any(daemon.state.glob("exhibits/*")) and not any(daemon.state.glob("recent/*/*"))
