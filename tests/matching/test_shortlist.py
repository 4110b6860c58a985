"""The shortlist is the plain rule applied to every keyframe, and does not depend on how an index is split."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from ccdd.index import writing
from ccdd.index.entry import Entry
from ccdd.index.segments import Segment
from ccdd.index.store import create_store
from ccdd.matching import shortlist as rule
from ccdd.matching.searcher import IndexSearcher
from ccdd.matching.shortlist import Rank, best_places, shortlist
from tests.index.entries import random_entry
from tests.matching.ballots import ballot_for


def plain_shortlist(ranks):
    kept, taken = [], Counter()
    for rank in sorted(ranks, key=lambda rank: (-rank.votes, rank.reference_id, rank.position)):
        is_weak = len(kept) >= rule.SHORTEST and rank.votes < rule.RIVAL_SHARE * kept[0].votes
        if is_weak or len(kept) == rule.LONGEST or not rank.votes:
            break
        taken[rank.reference_id] += 1
        if taken[rank.reference_id] <= rule.KEYFRAMES_PER_REFERENCE:
            kept.append(rank)
    return kept


@pytest.mark.parametrize("seed", range(20))
def test_best_places_match_numpy(seed):
    rng = np.random.default_rng(seed)
    votes = rng.integers(4, size=rng.integers(12)).astype(np.float32)
    expected = np.argsort(-votes, kind="stable")[: min(4, np.count_nonzero(votes))]
    assert best_places(votes, 4).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(30))
def test_shortlists_of_parts_merge_into_that_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    reference_count, levels, spread = rng.choice([3, 40, 400]), rng.choice([2, 9, 999]), rng.choice([0.3, 30])
    ranks = [
        Rank(1 + spread * (rng.integers(levels) / levels) ** 4, f"r{reference}", position)
        for reference in range(reference_count)
        for position in range(rng.integers(rule.KEYFRAMES_PER_REFERENCE + 1))
    ]
    part_of = {f"r{reference}": rng.integers(5) for reference in range(reference_count)}
    parts = [shortlist((r for r in ranks if part_of[r.reference_id] == k), lambda r: r) for k in range(5)]
    assert shortlist((rank for part in parts for rank in part), lambda r: r) == plain_shortlist(ranks)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_ranks_every_keyframe_that_can_be_found(tmp_path, seed):
    rng, store = np.random.default_rng(seed), create_store(tmp_path)
    # References of one seed tie with each other, and the still with itself.
    entries = {f"r{k}": random_entry(f"r{k}", int(rng.integers(12))) for k in rng.permutation(40)}
    still = random_entry("still", 0, keyframe_count=700)
    entries["still"] = Entry.of(still.reference, [next(still.keyframes())] * 700, [])
    keyframes = {name: list(entry.keyframes()) for name, entry in entries.items()}
    for entry in entries.values():
        writing.add(store, entry)
    writing.remove(store, ["r1", "r2"])
    writing.relabel(store, "r3", lambda labels: replace(labels, disabled=True))
    shown = [keyframes[name][k] for name in ("still", "r1", "r3", "r4", "r5") for k in (0, 3)]
    ballot, idf_w = ballot_for(shown, store.vocabulary), store.vocabulary.idf_w
    ranks = [
        Rank(votes, name, position)
        for name in entries.keys() - {"r1", "r2", "r3"}
        for position, votes in enumerate(
            ballot.frame_scores(Segment.of_reference(0, keyframes[name], idf_w)).tolist()
        )
    ]
    with IndexSearcher(tmp_path) as searcher:
        hits = searcher.search(ballot.voters())
    assert [hit.rank for hit in hits] == plain_shortlist(ranks)
    assert len(hits) > 2 * rule.KEYFRAMES_PER_REFERENCE
    for hit in hits:
        stored = keyframes[hit.reference.id][hit.rank.position]
        assert hit.keyframe.points.tobytes() == stored.points.tobytes()
