import sys

import pytest

from ccdd.demo import footage
from tests.cluster.commands import lines, run
from tests.cluster.nodes import Cluster
from tests.stills.painting import photo, save, thumbnail


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_shards_rank_as_one_index_does(album, tmp_path, monkeypatch):
    for name, rgb in {"photo": photo(3), "frame": next(footage.clip(2, 1)), "stranger": photo(97)}.items():
        save(tmp_path / "queries" / f"{name}.jpg", thumbnail(rgb))

    def find(index):
        return lines(run("ccdd", "find", index, tmp_path / "queries", "--json", "--jobs", "1")[0])

    with Cluster({"head": 1}) as cluster:
        for name, value in cluster.environment.items():
            monkeypatch.setenv(name, value)
        shards = (f"--shard=head:{tmp_path}/{number}" for number in (1, 2))
        run("ccdd-index", "shard", tmp_path / "index", f"--ray={cluster.address}", f"--from={album}", *shards)
        sharded = find(tmp_path / "index")
    assert [line["outcome"] for line in sharded] == ["match", "match", "similar"]
    assert sharded == find(album)
