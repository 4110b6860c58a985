import os
import subprocess
import sys

import pytest

from ccdd.demo.programme import all_agree
from ccdd.demo.rehearsal import rehearse

FIELDS = ("reference", "mirrored", "query_start", "query_end", "reference_start", "reference_end")
TRAILER = dict(zip(FIELDS, ("trailer", True, 3.1, 9.0, 1.1, 7.0), strict=True))
ADVERT = dict(zip(FIELDS, ("advert", False, 12.0, 19.9, 0.0, 7.9), strict=True))


def test_the_demo_finds_both_copies_and_leaves_nothing(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "PATH": ""}
    command = [sys.executable, "-m", "ccdd.cli", "demo"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    rows = [line.split() for line in result.stdout.splitlines()]
    alerts = [(row[1], row[-1]) for row in rows if row[:1] == ["alert"]]
    assert alerts == [("trailer", "mirrored"), ("advert", "inset")]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("ended", "agree"),
    [
        ([TRAILER, ADVERT], True),
        ([TRAILER], False),
        ([TRAILER, TRAILER], False),
        ([TRAILER, ADVERT, ADVERT | {"reference": "never-aired"}], False),
        ([TRAILER | {"mirrored": False}, ADVERT], False),
        ([TRAILER, ADVERT | {"query_end": 19.0}], False),
    ],
)
def test_only_one_right_alert_for_each_airing_agrees(ended, agree):
    assert all_agree(ended) is agree


def test_the_rehearsal_reaches_the_proof(tmp_path):
    assert [copy.mirrored for copy in rehearse(tmp_path).copies] == [True]
