import json
from collections import Counter
from pathlib import Path

import pytest

from ccdd.cluster.layout import VOCABULARY_FILE, Layout, Place
from ccdd.errors import UnusableIndexError

DESCRIBED = {"format": 1, "id": "x", "ray": "head:6379", "shards": [["a:/é/1", "b:/1"], ["a:/2:old"]]}


def read(folder, content):
    (folder / "shards.json").write_bytes(content)
    (folder / VOCABULARY_FILE).write_bytes(b"")
    return Layout.read(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_description_is_read_as_editors_save_it(tmp_path, encoding):
    text = json.dumps(DESCRIBED, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    layout = read(tmp_path, text.encode(encoding))
    assert layout.shards == (
        (Place("a", Path("/é/1")), Place("b", Path("/1"))),
        (Place("a", Path("/2:old")),),
    )
    assert json.loads(layout.as_text()) == DESCRIBED


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format 2"),
        ({"shard": []}, "It must hold"),
        ({"shards": ["a:/1"]}, "It must hold"),
        ({"shards": []}, "at least one shard"),
        ({"shards": [["a:/1"], []]}, "a place for each"),
        ({"shards": [["a:/1"], ["a:/1/"]]}, "named twice"),
        ({"shards": [["a:data"]]}, "absolute path"),
        ({"shards": [["/data"]]}, "which node"),
        ({"shards": [["!a:/data"]]}, "cannot name a node"),
        ({"ray": "local"}, "plain path"),
        ({"ray": "head"}, "HOST:PORT"),
        ({"ray": "head:99999"}, "HOST:PORT"),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(tmp_path, change, cause):
    with pytest.raises(UnusableIndexError, match=rf"shards\.json.*{cause}"):
        read(tmp_path, json.dumps(DESCRIBED | change).encode())


def test_references_spread_evenly_and_never_move():
    layout = Layout.new("local", tuple((Place(None, Path(f"/{number}")),) for number in range(3)))
    assert [layout.shard_of(name) for name in ("alpha", "beta", "gamma")] == [0, 0, 2]
    counts = Counter(layout.shard_of(f"episode {number}") for number in range(3000))
    assert all(900 < counts[shard] < 1100 for shard in range(3))
