from dataclasses import replace

import numpy as np
import pytest

from ccdd.errors import CcddError, VocabularyError
from ccdd.index import writing
from ccdd.index.catalogue import Labels
from ccdd.index.store import create_store
from ccdd.ingest.merging import merge_indexes
from tests.index.entries import holdings, random_entry, small_vocabulary


def index_of(path, *entries):
    store = create_store(path, small_vocabulary())
    for entry in entries:
        writing.add(store, entry)
    return store


def merged(target, source):
    return [(addition.id, addition.outcome) for addition in merge_indexes(target.path, [source.path])]


def test_namesakes_are_both_kept_and_a_second_merge_adds_nothing(tmp_path):
    ours = index_of(tmp_path / "a", random_entry("ep1", 1, source="/s1/ep1.mp4"), random_entry("A7", 2))
    theirs = index_of(
        tmp_path / "b", random_entry("ep1", 3, source="/s2/ep1.mp4"), random_entry("A7", 4, source="/x.ts")
    )
    everything = {*holdings(ours).values(), *holdings(theirs).values()}
    names = ["A7@4-----------", "ep1@s2"]
    assert merged(ours, theirs) == [(name, "added") for name in names]
    assert merged(ours, theirs) == [(name, "unchanged") for name in names]
    assert set(holdings(ours).values()) == everything


def test_what_either_side_excluded_stays_excluded(tmp_path):
    ours, theirs = (index_of(tmp_path / name, random_entry("film", 1)) for name in "ab")
    writing.relabel(ours, "film", lambda _: Labels(title="Ours", excluded_s=((0, 2),)))
    writing.relabel(theirs, "film", lambda _: Labels("Theirs", "MGM", disabled=True, excluded_s=((1, 3),)))
    assert merged(ours, theirs) == [("film", "relabelled")]
    assert holdings(ours)["film"][1] == Labels("Ours", "MGM", disabled=True, excluded_s=((0, 3),), revision=2)
    assert merged(ours, theirs) == [("film", "unchanged")]


def test_another_vocabulary_is_refused_before_anything_is_merged(tmp_path):
    ours = index_of(tmp_path / "a", random_entry("film", 1))
    foreign = create_store(tmp_path / "b", replace(small_vocabulary(), flip_invariant=np.array(False)))
    with pytest.raises(VocabularyError, match=foreign.vocabulary.fingerprint):
        merged(foreign, ours)
    with pytest.raises(VocabularyError):
        list(merge_indexes(tmp_path / "new", [ours.path, foreign.path]))
    with pytest.raises(CcddError, match="itself"):
        merged(ours, ours)
    assert (holdings(foreign), (tmp_path / "new").exists()) == ({}, False)
