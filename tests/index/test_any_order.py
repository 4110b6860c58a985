"""Whatever has been done to an index, it answers like one built afresh from the references that it holds."""

import itertools
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ccdd.features.signature import Signature, point_geometry
from ccdd.index import copying, segments, writing
from ccdd.index.checking import faults_of
from ccdd.index.store import create_store
from ccdd.ingest.merging import merge_indexes
from ccdd.matching.searcher import IndexSearcher
from ccdd.matching.stages import ALL_STAGES
from ccdd.matching.votes import Ballot
from tests.index.entries import SIZE_PX, holdings, random_entry, small_vocabulary, summary_of

names = st.sampled_from("abcdefgh")
keyframe_counts = st.integers(0, 20)


def ballot_for(entries):
    """Points from the first and last keyframe of each."""
    keyframes = [list(entry.keyframes()) for entry in entries]
    points = np.concatenate([keyframe.points for each in keyframes for keyframe in each[:1] + each[-1:]])
    words, codes = points["word"].astype(np.int64)[:, None], points["code"][:, None]
    signature = Signature(SIZE_PX, point_geometry(points, SIZE_PX), None, words, codes, points["mark"])
    return Ballot.of(signature, small_vocabulary().idf_w, ALL_STAGES)


def answer(searcher, ballot):
    hits = searcher.search(ballot)
    return [(hit.reference, hit.votes, hit.keyframe.time_s, hit.keyframe.points.tobytes()) for hit in hits]


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.serials = Path(tempfile.mkdtemp()), itertools.count()
        self.store = self.new_index([])
        self.searcher = IndexSearcher(self.store.path, may_be_empty=True)
        self.held, self.backups = {}, []
        self.ever = [random_entry("stranger", 10**6)]

    def teardown(self):
        self.searcher.close()
        shutil.rmtree(self.folder)

    def new_index(self, entries):
        store = create_store(self.folder / str(next(self.serials)), small_vocabulary())
        for entry in entries:
            writing.add(store, entry)
        return store

    def new_entry(self, name, keyframe_count):
        self.ever.append(random_entry(name, next(self.serials), keyframe_count))
        return self.ever[-1]

    @rule(counts=st.dictionaries(names, keyframe_counts, min_size=1, max_size=4))
    def add_or_replace(self, counts):
        for name, count in counts.items():
            self.held[name] = self.new_entry(name, count)
            writing.add(self.store, self.held[name])

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def remove(self, data):
        chosen = data.draw(st.sets(st.sampled_from(sorted(self.held)), min_size=1, max_size=2))
        writing.remove(self.store, chosen)
        self.held = {name: entry for name, entry in self.held.items() if name not in chosen}

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def disable_or_enable(self, data):
        entry = self.held[name := data.draw(st.sampled_from(sorted(self.held)))]
        old = entry.reference.labels
        labels = replace(old, disabled=not old.disabled, revision=old.revision + 1)
        writing.relabel(self.store, name, lambda _: labels)
        self.held[name] = replace(entry, reference=replace(entry.reference, labels=labels))

    @rule()
    def compact(self):
        copying.compact(self.store)

    @rule(counts=st.dictionaries(names, keyframe_counts, max_size=3))
    def merge(self, counts):
        theirs = [self.new_entry(name, count) for name, count in sorted(counts.items())]
        additions = list(merge_indexes(self.store.path, [self.new_index(theirs).path]))
        for entry, addition in zip(theirs, additions, strict=True):
            assert addition.id not in self.held
            assert addition.id == entry.reference.id or entry.reference.id in self.held
            self.held[addition.id] = replace(entry, reference=replace(entry.reference, id=addition.id))

    @rule()
    def back_up(self):
        self.backups.append((self.folder / str(next(self.serials)), dict(self.held)))
        copying.back_up(self.store, self.backups[-1][0])

    @precondition(lambda self: self.backups)
    @rule()
    def restore(self):
        backup, self.held = self.backups.pop(0)
        copying.restore(backup, self.store.path, replace=True)

    @invariant()
    def answers_like_a_fresh_index(self):
        assert list(faults_of(self.store.path)) == []
        assert holdings(self.store) == {name: summary_of(entry) for name, entry in self.held.items()}
        ballot = ballot_for(self.ever)
        with IndexSearcher(
            self.new_index(self.held[name] for name in sorted(self.held)).path, may_be_empty=True
        ) as fresh:
            expected = answer(fresh, ballot)
        assert answer(self.searcher, ballot) == expected
        references = [entry.reference for entry in self.held.values()]
        assert bool(expected) == any(r.keyframe_count and not r.labels.disabled for r in references)


def test_any_order_of_changes_answers_like_an_index_built_afresh():
    with pytest.MonkeyPatch.context() as patch:
        # Small entries then meet all that large ones do: batches, pieces, tiers and full segments.
        patch.setattr(writing, "BATCH_BYTES", 5000)
        patch.setattr(segments, "KEYFRAMES_PER_PIECE", 7)
        patch.setattr(segments, "SMALLEST_TIER_POSTINGS", 100)
        patch.setattr(segments, "FULL_POSTINGS", 1000)
        examples = settings(
            max_examples=15, stateful_step_count=15, deadline=None, database=None, derandomize=True
        )
        run_state_machine_as_test(AnyOrder, settings=examples)
