"""Of the references that claim the same seconds of the same screen, which one aired."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from ccdd import spans
from ccdd.airings.pieces import fill_same_frame
from ccdd.airings.run import Run

# A run that others leave less of than this is no airing of its own.
OWN_SHARE = 0.5
SAME_LENGTH_S = 0.5
# More than proving every frame is likely to add to a run.
CLEAR_LEAD_S = 3.0

TellApart = Callable[[Run, Run], Run | None]


def are_rivals(first: Run, second: Run) -> bool:
    return first.shared_s(second) > OWN_SHARE * min(first.shown_s, second.shown_s)


def is_explained(run: Run, others: Iterable[Run]) -> bool:
    taken = (span for other in others if fill_same_frame(run.last, other.last) for span in other.shown)
    return spans.length_s(spans.without(run.shown, taken)) <= OWN_SHARE * run.shown_s


def is_outrun(run: Run, rivals: Iterable[Run]) -> bool:
    """As a piece of an advert is by its cut-down, and the cut-down's pieces are by the advert."""
    return is_explained(run, (rival for rival in rivals if rival.shown_s > run.shown_s + CLEAR_LEAD_S))


def leader(runs: Iterable[Run]) -> Run:
    return max(runs, key=lambda run: (run.shown_s, run.last.score))


def winners(runs: list[Run], tell_apart: TellApart) -> Iterator[tuple[Run, tuple[str, ...]]]:
    """Each airing, with the other references that fit it as well.

    The run that explains the most wins; among equals, one that aired whole; among those, the pixels decide.
    """
    won: list[Run] = []
    while runs := [run for run in runs if not is_explained(run, won)]:
        longest = leader(runs)
        equals = [
            run for run in runs if run.shown_s >= longest.shown_s - SAME_LENGTH_S and are_rivals(run, longest)
        ]
        equals = [run for run in equals if run.is_whole] or equals
        beaten = [
            second if better is first else first
            for first, second in itertools.combinations(equals, 2)
            if (better := tell_apart(first, second))
        ]
        equals = [run for run in equals if run not in beaten] or equals
        won.append(best := max(equals, key=lambda run: run.last.score))
        yield best, tuple(sorted({run.reference.id for run in equals} - {best.reference.id}))
