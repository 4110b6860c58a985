import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import pytest

from ccdd.cluster.opening import open_library
from ccdd.demo import footage
from ccdd.index import writing
from ccdd.index.store import open_store
from ccdd.web.originals import Originals
from ccdd.web.reference_models import in_address
from tests.daemon.journalling import eventually
from tests.index.entries import random_entry


@pytest.fixture
def index(index, tmp_path):
    return shutil.copytree(index, tmp_path / "index")


def ids(client, **query):
    return [each["id"] for each in client.get("/v1/references", params=query).json()["references"]]


def add(client, content, name="sequel.mp4", query="", **fields):
    return client.post(f"/v1/references{query}", data=fields, files={"file": (name, content)})


def kept_files(index):
    return [path for path in (index / "originals").rglob("*") if path.is_file()]


@pytest.mark.parametrize("query", [{}, {"disabled": False}])
def test_pages_hold_each_reference_once_and_any_id_can_be_addressed(client, index, query):
    odd = ["a/b", "a/exclusions", "50% ?#", "é", os.fsdecode(b"caf\xe9"), "z" * 500]
    for seed, name in enumerate(odd):
        writing.add(open_store(index), random_entry(name, seed))
    listed, page = [], ""
    while page is not None:
        answer = client.get("/v1/references", params=query | {"limit": 2, "page": page}).json()
        listed, page = listed + [each["id"] for each in answer["references"]], answer["next"]
    assert listed == sorted([*odd, "alpha", "beta", "gamma"], key=os.fsencode)
    for name in odd:
        address = f"/v1/references/{in_address(name)}"
        assert client.post(f"{address}/exclusions", json={"start": 0, "end": 0.1}).json()["id"] == name
        assert [client.delete(address).status_code for _ in range(2)] == [204, 404]
    assert ids(client) == ["alpha", "beta", "gamma"]


def test_a_search_follows_the_labels(client):
    client.patch("/v1/references/beta", json={"title": " Die Straße ", "owner": "Zoë", "collection": "ads"})
    assert (
        ids(client, q="STRASSE zoe") == ids(client, owner="Zoë") == ids(client, collection="ads") == ["beta"]
    )
    assert ids(client, q="alp") == ["alpha"]
    assert ids(client, q="strasse alp") == ids(client, collection="ad") == []
    changed = client.patch("/v1/references/beta", json={"title": "Other", "disabled": True}).json()
    assert (changed["owner"], changed["revision"]) == ("Zoë", 2)
    assert (ids(client, q="strasse"), ids(client, disabled=True)) == ([], ["beta"])
    assert client.get("/v1/references", params={"onwer": "Zoë"}).status_code == 422


def test_exclusions_are_united_kept_within_the_reference_and_guarded_by_revision(client):
    address = "/v1/references/alpha"
    for start, end in ((1, 3), (2, 4), (10, 99)):
        answer = client.post(f"{address}/exclusions", json={"start": start, "end": end}).json()
    assert answer["excluded"] == [[1, 4], [10, 12]]
    for start, end in ((3, 3), (5, 4), (12, 13), (-1, 2)):
        assert client.post(f"{address}/exclusions", json={"start": start, "end": end}).status_code == 422
        assert client.patch(address, json={"excluded": [[start, end]]}).status_code == 422
    assert client.patch(address, json={"excluded": [], "revision": 2}).status_code == 409
    assert client.patch(address, json={"excluded": [], "revision": 3}).json()["excluded"] == []


def test_an_upload_is_indexed_with_its_overlap_and_its_file_goes_when_it_does(
    client, index, sequel, references
):
    answer = add(client, sequel.read_bytes(), "C:\\films\\sequel.mp4", title="The sequel")
    added = answer.json()
    assert (answer.status_code, added["id"], added["title"], added["seconds"]) == (
        201,
        "sequel",
        "The sequel",
        8,
    )
    (overlap,) = added["overlaps"]
    ranges_s = [overlap[edge] for edge in ("start", "end", "reference_start", "reference_end")]
    assert (overlap["reference"], ranges_s) == ("gamma", pytest.approx([4, 8, 0, 4], abs=0.2))
    assert client.get(added["preview"]).headers["content-type"] == "image/jpeg"
    again = add(client, sequel.read_bytes())
    assert (again.status_code, again.json()["outcome"], again.json()["title"]) == (
        200,
        "unchanged",
        "The sequel",
    )
    assert [path.read_bytes() for path in kept_files(index)] == [sequel.read_bytes()]

    picture = cv2.imencode(".png", next(footage.clip(63, 1)))[1].tobytes()
    assert add(client, picture).status_code == 409
    assert add(client, picture, query="?replace=true").json()["seconds"] == 0
    assert [path.read_bytes() for path in kept_files(index)] == [picture]
    for wrong in ({"id": "a\nb"}, {"titel": "x"}, {"id": "notes"}):
        assert add(client, b"These are no pictures.", **wrong).status_code == 422
    for name in ("sequel", "alpha"):
        assert client.delete(f"/v1/references/{name}").status_code == 204
    assert kept_files(index) == [] and (references / "alpha.mp4").exists()


def test_a_worker_gives_way_and_its_death_fails_one_upload_alone(client, index, sequel):
    def nicer_children():
        children = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children")).split()
        return {pid for pid in map(int, children) if os.getpriority(os.PRIO_PROCESS, pid) > os.nice(0)}

    others = nicer_children()
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(add, client, sequel.read_bytes())
        (worker,) = eventually(lambda: nicer_children() - others)
        os.kill(worker, signal.SIGKILL)
    assert (answer.result().status_code, kept_files(index)) == (422, [])
    assert add(client, sequel.read_bytes()).status_code == 201


def test_a_file_that_a_crash_left_is_deleted_but_not_one_that_is_arriving(index):
    originals = Originals(open_library(index))
    with originals.new_path() as left:
        left.touch()
    with originals.new_path() as arriving:
        arriving.touch()
        originals.settle()
        assert (left.exists(), arriving.exists()) == (False, True)
