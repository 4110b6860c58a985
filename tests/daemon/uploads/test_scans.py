import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest

from ccdd.cluster.opening import open_searcher
from ccdd.daemon.uploads import intake, tasks
from ccdd.decisions.rules import Rule, Rules
from ccdd.matching.scan import scan_file
from ccdd.web.problems import EscapedJSONResponse
from tests.daemon.broadcasting import http_server
from tests.daemon.journalling import PATIENCE_S, eventually
from tests.daemon.uploads import mishaps

FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.mp4"\r\n\r\n'
FORM_HEADERS = {"content-type": "multipart/form-data; boundary=b"}


@pytest.fixture
def with_mishaps(monkeypatch):
    monkeypatch.setattr(tasks, "scan", mishaps.scan)


@pytest.fixture(autouse=True)
def _nothing_stays_in_the_spool(daemon):
    yield
    eventually(lambda: not daemon.spooled())


def begin_upload(caller, length):
    """A request whose body has only begun."""
    connection = socket.create_connection((caller.base_url.host, caller.base_url.port), PATIENCE_S)
    head = f"POST /v1/scans HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n"
    connection.sendall(f"{head}content-type: {FORM_HEADERS['content-type']}\r\n\r\n".encode() + FORM_START)
    return connection


def status_of(connection):
    with connection:
        return int(connection.recv(100).split()[1])


def test_the_answer_is_the_line_of_a_scan_with_a_decision(daemon, caller, index, pirated):
    name = "../<b>été</b>.mp4"
    answer = caller.scan(pirated, name=name, external_id="vidéo 7", uploader="someone")
    with open_searcher(index) as searcher:
        line = scan_file(searcher, pirated).as_json() | {"query": name}
    assert EscapedJSONResponse({key: answer[key] for key in line}).body == EscapedJSONResponse(line).body
    assert (answer["outcome"], answer["decision"], answer["rule"]) == ("match", "review", "default.match")
    assert answer["sha256"] == hashlib.sha256(pirated.read_bytes()).hexdigest()
    assert caller.read(f"/v1/scans/{answer['id']}") == answer
    assert caller.read("/v1/scans", external_id="vidéo 7")["scans"] == [answer]
    (event,) = daemon.events_of(answer["id"])
    assert event["type"] == "scan.finished"
    assert {key: event[key] for key in answer} == answer | {"id": event["id"]}


def test_a_job_is_answered_at_once_and_can_be_waited_for(caller, original):
    accepted = caller.send_video(original)
    assert accepted.status_code == 202
    done = caller.read(accepted.headers["location"], wait=True)
    assert (done["status"], done["outcome"], done["decision"], done["claims"]) == (
        "done",
        "clean",
        "allow",
        [],
    )
    assert caller.post(f"/v1/scans/{done['id']}/cancel").status_code == 409
    assert caller.get("/v1/scans/nothing").status_code == 404


def test_the_rules_decide_by_uploader(daemon, caller, pirated):
    rules = Rules(
        (Rule("long", "block", min_seconds=3),), (Rule("studio", "allow", uploaders=frozenset("a")),)
    )
    with daemon.configured(rules):
        answers = [caller.scan(pirated, uploader=uploader) for uploader in "ab"]
    assert [(one["decision"], one["rule"]) for one in answers] == [("allow", "studio"), ("block", "long")]


def test_a_key_gives_one_job_however_often_it_comes(caller, original):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: caller.scan(original, key="k1", external_id="once"), range(4)))
    assert len({answer["id"] for answer in answers}) == 1
    assert len(caller.read("/v1/scans", external_id="once")["scans"]) == 1
    assert caller.send_video(b"other", key="k1", external_id="once").status_code == 422
    assert caller.send_video(original, key="k1", external_id="twice").status_code == 422


@pytest.mark.usefixtures("with_mishaps")
def test_a_file_that_crashes_or_never_ends_fails_alone(daemon, caller, original):
    with daemon.configured(scan_minutes=0.02):
        endless = caller.send_video(b"toil_for_ever").headers["location"]
    crashing, sound = (caller.send_video(video).headers["location"] for video in (b"crash", original))
    assert caller.read(sound, wait=True)["outcome"] == "clean"
    for job, cause in ((crashing, "killed"), (endless, "longer than the limit")):
        answer = caller.read(job, wait=True)
        assert (answer["outcome"], answer["decision"]) == ("unreadable", "review")
        assert cause in answer["error"]


@pytest.mark.usefixtures("with_mishaps")
def test_a_fault_of_the_index_is_not_blamed_on_the_file(caller):
    answer = caller.scan(b"lose_the_index")
    assert (answer["outcome"], answer["complete"], answer["decision"]) == ("inconclusive", False, "review")
    caller.delete(f"/v1/scans/{answer['id']}")


@pytest.mark.usefixtures("with_mishaps")
def test_busy_workers_show_progress_refuse_quickly_and_can_be_cancelled(daemon, caller, original):
    eventually(lambda: not daemon.spooled())
    jobs = [caller.send_video(b"toil_for_ever", key=f"busy{n}").json()["id"] for n in range(3)]
    eventually(lambda: [caller.read(f"/v1/scans/{job}")["progress"] for job in jobs] == [0.25, 0.25, None])
    for status, expected in (("running", jobs[1::-1]), ("queued", jobs[2:])):
        assert [one["id"] for one in caller.read("/v1/scans", status=status)["scans"]] == expected
    with daemon.configured(max_queued=3, wait_seconds=0.05):
        full = caller.send_video(original)
        assert (full.status_code, full.headers["retry-after"]) == (429, "5")
        again = caller.send_video(b"toil_for_ever", key="busy0", wait=True)
        assert (again.status_code, again.json()["id"]) == (202, jobs[0])
    with daemon.configured(max_pixels=100 * 100):
        assert "over the limit of 10,000 pixels" in caller.send_video(original).json()["detail"]
    for job in reversed(jobs):
        answer = caller.post(f"/v1/scans/{job}/cancel").json()
        assert answer["status"] == "cancelled" and "decision" not in answer
        assert [event["status"] for event in daemon.events_of(job)] == ["cancelled"]
    assert caller.scan(original)["outcome"] == "clean"


def test_a_video_past_a_limit_is_refused(daemon, caller, original):
    before = caller.metric('ccdd_scan_refusals_total{reason="size"}')
    with daemon.configured(max_minutes=0.05):
        assert caller.send_video(original).status_code == 422
    with daemon.configured(max_megabytes=0.001):
        assert caller.send_video(bytes(1001)).status_code == 413
        assert caller.send_video(bytes(1000)).status_code == 202
        assert status_of(begin_upload(caller, 10**9)) == 413
        undeclared = iter([FORM_START, bytes(3 << 20)])
        assert caller.post("/v1/scans", content=undeclared, headers=FORM_HEADERS).status_code == 413
    assert caller.metric('ccdd_scan_refusals_total{reason="size"}') == before + 3


def test_a_caller_that_stalls_or_leaves_holds_no_place(daemon, caller):
    with daemon.configured(silence_seconds=0.1):
        assert status_of(begin_upload(caller, 10**6)) == 408
    with begin_upload(caller, 10**6):
        eventually(daemon.spooled)
    eventually(lambda: caller.metric('ccdd_scan_queue{stage="receiving"}') == 0)


def test_a_disk_without_room_refuses_before_the_body(caller, monkeypatch):
    room = SimpleNamespace(free=intake.WANTED_FREE_BYTES)
    monkeypatch.setattr(intake, "shutil", SimpleNamespace(disk_usage=lambda _: room))
    assert status_of(begin_upload(caller, 10**10)) == 429


@pytest.mark.parametrize(
    "request_parts",
    [
        {"content": b"raw video"},
        {"content": FORM_START + b"cut short", "headers": FORM_HEADERS},
        {"content": b"no form", "headers": FORM_HEADERS},
        {"files": {"video": b"x"}},
        {"files": [("file", b"x"), ("file", b"y")]},
        {"files": {"file": b"x"}, "data": {"externalid": "7"}},
        {"files": {"file": b"x"}, "data": {"uploader": "x" * 501}},
        {"files": {"file": b"x"}, "data": {"uploader": b"\xff"}},
    ],
)
def test_a_wrong_form_is_a_problem(caller, request_parts):
    answer = caller.post("/v1/scans", **request_parts)
    assert (answer.status_code, answer.headers["content-type"]) == (422, "application/problem+json")


def test_a_playlist_opens_no_file_and_no_address(daemon, caller, pirated):
    asked = []
    handler = type("Noting", (BaseHTTPRequestHandler,), {"handle": lambda _: asked.append(True)})
    with http_server(handler) as address:
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{address}/a.ts\n#EXT-X-ENDLIST\n",
            "b.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{pirated}\n#EXT-X-ENDLIST\n",
            "c.mp4": "ffconcat version 1.0\nfile neighbour.mp4\n",
        }
        neighbour = daemon.supervisor.uploads.shelf.spooled("neighbour.mp4")
        neighbour.symlink_to(pirated)
        outcomes = [caller.scan(text.encode(), name=name)["outcome"] for name, text in playlists.items()]
        neighbour.unlink()
    assert (outcomes, asked) == (["unreadable"] * 3, [])
