from collections import Counter

import numpy as np
import pytest

from tests.index.flipping import META_BYTES, PAGE_BYTES, Specimen


@pytest.fixture(scope="module")
def specimen(tmp_path_factory):
    return Specimen(tmp_path_factory.mktemp("flips"))


def test_a_flipped_bit_is_found_or_harmless(specimen):
    rng, pages = np.random.default_rng(0), len(specimen.data) // PAGE_BYTES
    anywhere = rng.integers(8 * len(specimen.data), size=40)
    in_headers = 8 * PAGE_BYTES * rng.integers(pages, size=40) + rng.integers(8 * 32, size=40)
    in_metas = 8 * PAGE_BYTES * rng.integers(2, size=40) + rng.integers(8 * META_BYTES, size=40)
    verdicts = Counter(map(specimen.verdict, map(int, [*anywhere, *in_headers, *in_metas])))
    assert verdicts.keys() == {"found", "harmless"}


@pytest.mark.parametrize("page", [0, 1])
def test_a_wrong_commit_number_cannot_undo_the_last_change_unnoticed(specimen, page):
    first_bit = 8 * (page * PAGE_BYTES + META_BYTES - 8)
    assert {specimen.verdict(first_bit + bit) for bit in (0, 1, 2, 3, 4, 63)} == {"found"}


@pytest.mark.parametrize("page", [0, 1])
def test_a_flag_that_would_crash_lmdb_is_found(specimen, page):
    assert {specimen.verdict(8 * (page * PAGE_BYTES + place) + 2) for place in (44, 92)} == {"found"}
