"""Whether two sightings are of one airing, and the record that they make together."""

from dataclasses import fields, replace

from ccdd.airings.arbitration import OWN_SHARE
from ccdd.airings.pieces import fill_same_frame
from ccdd.airings.record import Airing, Fault
from ccdd.matching.events import Copy
from ccdd.spans import Span, common, length_s, without

# How far the stream's own clock may place the same frame apart on two connections.
STREAM_CLOCK_SLACK_S = 2.0
# A sighting that shows less than this of anything new leaves the record as it is.
NEWS_S = 0.25


def is_same_airing(known: Airing, seen: Airing, slack_s: float) -> bool:
    """Whether both put the same moment of the same reference at the same time and place."""
    if not (_names(known) & _names(seen) and _fill_same_frame(known, seen)):
        return False
    if not known.reference_seconds:
        # A photo has no moments, so only its airtime can tell.
        return bool(length_s(common(_airtime(known), _airtime(seen))))
    if known.clock == seen.clock == "stream":
        slack_s = min(slack_s, STREAM_CLOCK_SLACK_S)
    start_s, end_s = _extent(known, seen)
    # Two airings back to back lie a whole length apart.
    return disagreement_s(known, seen) <= min(slack_s, (end_s - start_s) / 2)


def disagreement_s(known: Airing, seen: Airing) -> float:
    return abs(_time_utc(known, seen.reference_start) - seen.start_utc)


def is_outdone(known: Airing, found: Airing) -> bool:
    """Whether back-search, which had more references to choose from, explains this airtime by others."""
    if _names(known) == _names(found) or not _fill_same_frame(known, found):
        return False
    return length_s(common(_airtime(known), _airtime(found))) > OWN_SHARE * length_s(_airtime(known))


def merged(known: Airing, seen: Airing) -> Airing:
    """The record of both, on the clock of the known one. What neither showed is listed as unseen."""
    names = _names(known) & _names(seen)
    named = known if known.reference in names else seen
    reference = named.reference if named.reference in names else min(names)
    known = replace(
        known,
        reference=reference,
        reference_seconds=named.reference_seconds,
        ambiguous_with=tuple(
            name for name in (known.reference, *known.ambiguous_with) if name in names - {reference}
        ),
    )
    if not known.reference_seconds:
        return _lasting(known, min(known.start_utc, seen.start_utc), max(known.end_utc, seen.end_utc))
    if length_s(without(_shown(seen), _shown(known))) < NEWS_S:
        return known
    start_s, end_s = _extent(known, seen)
    start_utc, end_utc = _time_utc(known, start_s), _time_utc(known, end_s)
    faults = _merged_faults(known, seen)
    sound_s = length_s(without([(start_s, end_s)], map(_part, faults)))
    return replace(
        _lasting(known, start_utc, end_utc),
        reference_start=start_s,
        reference_end=end_s,
        share=round(min(sound_s / known.reference_seconds, 1.0), 3),
        score=min(known.score, seen.score),
        faults=faults,
        every_frame_proved=known.every_frame_proved and seen.every_frame_proved,
    )


def _lasting(known: Airing, start_utc: float, end_utc: float) -> Airing:
    return replace(
        known,
        start_utc=start_utc,
        end_utc=end_utc,
        query_start=round(known.query_start + start_utc - known.start_utc, 3),
        query_end=round(known.query_end + end_utc - known.end_utc, 3),
    )


def _merged_faults(known: Airing, seen: Airing) -> tuple[Fault, ...]:
    faults = [fault for fault in known.faults if fault.kind != "unseen"]
    faults += [
        Fault(fault.kind, *part)
        for fault in seen.faults
        if fault.kind != "unseen"
        for part in without([_part(fault)], _shown(known))
    ]
    faults += [
        Fault("unseen", *part) for part in without([_extent(known, seen)], _shown(known) + _shown(seen))
    ]
    return tuple(sorted(faults, key=_part))


def _names(airing: Airing) -> set[str]:
    return {airing.reference, *airing.ambiguous_with}


def _time_utc(airing: Airing, reference_s: float) -> float:
    """When that moment of the reference was due, counted from the nearer end."""
    if reference_s > (airing.reference_start + airing.reference_end) / 2:
        return airing.end_utc + (reference_s - airing.reference_end) / airing.speed
    return airing.start_utc + (reference_s - airing.reference_start) / airing.speed


def _extent(one: Airing, other: Airing) -> Span:
    return min(one.reference_start, other.reference_start), max(one.reference_end, other.reference_end)


def _shown(airing: Airing) -> list[Span]:
    """The parts that were seen, spoiled or not."""
    return without([_part(airing)], (_part(fault) for fault in airing.faults if fault.kind == "unseen"))


def _part(of: Airing | Fault) -> Span:
    return of.reference_start, of.reference_end


def _airtime(airing: Airing) -> list[Span]:
    """When the reference was on screen, in Unix time."""
    faults = (
        (_time_utc(airing, fault.reference_start), _time_utc(airing, fault.reference_end))
        for fault in airing.faults
    )
    return without([(airing.start_utc, airing.end_utc)], faults)


def _fill_same_frame(*pair: Airing) -> bool:
    names = [field.name for field in fields(Copy) if field.name != "track"]
    copies = (Copy(**{name: getattr(airing, name) for name in names}) for airing in pair)
    return fill_same_frame(*copies)
