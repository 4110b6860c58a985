import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccdd.decisions.judging import judge
from ccdd.decisions.rules import DECISIONS, Rule, Rules
from ccdd.matching.events import Copy
from ccdd.matching.results import Scan

REFERENCES = {
    "film": {"seconds": 1000.0, "collection": "films"},
    "song": {"seconds": 200.0, "collection": "music"},
    "poster": {"seconds": 0.0, "collection": ""},
}
FILMS = frozenset(["films"])


def copy(reference, start_s, end_s, reference_start_s=None):
    at_s = start_s if reference_start_s is None else reference_start_s
    return Copy(reference, start_s, end_s, at_s, at_s + end_s - start_s, 0.9, 1.0, False, ())


def scan(*copies, outcome="match", complete=True):
    return Scan("a.mp4", outcome, 400.0, complete, copies)


def verdict(result, rules, uploader=None):
    rule = judge(result, REFERENCES, rules, uploader).rule
    return rule.decision, rule.name


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (scan(outcome="clean"), ("allow", "default.clean")),
        (scan(copy("film", 0, 400)), ("review", "default.match")),
        (scan(outcome="inconclusive"), ("review", "default.unexamined")),
        (scan(outcome="unreadable", complete=False), ("review", "default.unexamined")),
    ],
)
def test_by_default_nothing_is_blocked_or_waved_through(result, expected):
    assert verdict(result, Rules()) == expected


def test_seconds_add_up_for_each_reference_alone():
    rules = Rules((Rule("two minutes", "block", min_seconds=120),))
    pieces = [copy("film", 10.1 * number, 10.1 * number + 4) for number in range(30)]
    assert verdict(scan(*pieces), rules) == ("block", "two minutes")
    assert verdict(scan(*pieces[1:], copy("song", 305, 400)), rules) == ("review", "default.match")


def test_a_loop_counts_in_the_upload_each_time_and_in_the_reference_once():
    looped = scan(*(copy("song", 10 * number, 10 * number + 10, 50) for number in range(8)))
    extent = judge(looped, REFERENCES, Rules()).rulings[0].extent
    assert (extent.seconds, extent.upload_share, extent.reference_share) == (80, 0.2, 0.05)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20)), min_size=1))
def test_overlapping_copies_count_no_second_twice(spans):
    result = scan(*(copy("film", start, start + length) for start, length in spans))
    seconds = {second for start, length in spans for second in range(start, start + length)}
    assert judge(result, REFERENCES, Rules()).rulings[0].extent.seconds == len(seconds)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(DECISIONS), min_size=1))
def test_the_strictest_rule_wins_in_any_order(decisions):
    rules = Rules(tuple(Rule(decision, decision) for decision in decisions))
    expected = next(decision for decision in ("block", "review", "allow") if decision in decisions)
    assert verdict(scan(copy("film", 0, 9)), rules) == (expected, expected)


@pytest.mark.parametrize(
    ("terms", "applies"),
    [
        ({"collections": FILMS}, True),
        ({"collections": frozenset(["music"])}, False),
        ({"min_seconds": 100, "max_seconds": 100}, True),
        ({"max_seconds": 99}, False),
        ({"max_seconds": 0}, False),
        ({"min_upload_share": 0.25, "max_reference_share": 0.1}, True),
        ({"min_upload_share": 0.26}, False),
        ({"max_upload_share": 0.24}, False),
        ({"min_reference_share": 0.11}, False),
    ],
)
def test_every_condition_must_hold(terms, applies):
    decision, _ = verdict(scan(copy("film", 0, 100)), Rules((Rule("it", "block", **terms),)))
    assert decision == ("block" if applies else "review")


def test_an_allow_list_covers_only_its_uploaders_and_collections():
    studio = Rule("studio", "allow", FILMS, frozenset(["acme"]))
    rules, film = Rules((Rule("all", "block"),), (studio,)), copy("film", 0, 9)
    assert verdict(scan(film), rules, "acme") == ("allow", "studio")
    assert verdict(scan(film), rules, "acme2") == verdict(scan(film), rules) == ("block", "all")
    assert verdict(scan(film, copy("song", 20, 23)), rules, "acme") == ("block", "all")
    assert verdict(scan(film, complete=False), rules, "acme") == ("review", "default.unexamined")
    assert "uploaders" not in studio.terms


def test_a_picture_is_copied_whole_and_a_lost_reference_is_reviewed():
    rules = Rules((Rule("whole", "block", min_reference_share=1),), match="allow")
    assert verdict(scan(Copy("poster", 0, 9, 0, 0, 0.9, 1.0, False, ())), rules) == ("block", "whole")
    assert verdict(scan(copy("removed", 0, 9)), rules) == ("review", "default.unexamined")


def test_a_version_changes_with_any_term():
    variants = [{}, {"min_seconds": 1}, {"max_seconds": 1}, {"collections": FILMS}, {"uploaders": FILMS}]
    assert len({Rule("it", "block", **terms).version for terms in variants * 2}) == len(variants)
