import itertools
import shutil

import pytest

from ccdd.demo import footage
from tests.cluster.commands import run, scans

COPIES_OF_EACH = 4


@pytest.fixture(scope="package")
def queries(tmp_path_factory):
    """Files that hold beta, gamma or nothing. There are several of each, so that a scan takes a while."""
    folder = tmp_path_factory.mktemp("queries")
    for name, seed in {"beta": 2, "gamma": 3, "other": 60}.items():
        frames = itertools.chain(footage.clip(50, 2), footage.mirrored(footage.clip(seed, 5)))
        first = footage.write(folder / f"0-{name}.ts", frames)
        for number in range(1, COPIES_OF_EACH):
            shutil.copy(first, folder / f"{number}-{name}.ts")
    return folder


@pytest.fixture(scope="package")
def expected(index, queries):
    """What one local index says of the queries, by the names that they have within their folder."""
    found = scans(run("ccdd", "scan", index, ".", "--json", cwd=queries)[0])
    for name, scan in found.items():
        held = [copy["reference"] for copy in scan["copies"]]
        assert (scan["outcome"], held) == (("clean", []) if "other" in name else ("match", [name[2:-3]]))
    return found
