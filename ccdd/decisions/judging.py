"""Applies the rules to a scan: a ruling for each reference, and the strictest of them for the video."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ccdd.decisions.rules import CLEAN, Extent, Rule, Rules, strictest
from ccdd.errors import UnusableIndexError
from ccdd.matching.events import Copy
from ccdd.matching.results import Scan
from ccdd.spans import length_s

if TYPE_CHECKING:
    from ccdd.matching.searcher import Searcher

Version = dict[str, Any]
"""A reference's `sha256`, `seconds` and labels at one time."""


@dataclass(frozen=True, slots=True)
class Ruling:
    reference: str
    version: Version | None
    """None if the reference left the index during the scan."""
    extent: Extent
    rule: Rule

    def as_json(self) -> dict[str, Any]:
        return {
            "reference": self.reference,
            "decision": self.rule.decision,
            "rule": self.rule.name,
            "rule_version": self.rule.version,
            **asdict(self.extent),
        }


@dataclass(frozen=True, slots=True)
class Judgement:
    rulings: tuple[Ruling, ...]
    """The longest match first."""
    for_the_rest: Rule
    """What holds apart from the matches: the rest is clean, or was not all examined."""

    @property
    def rule(self) -> Rule:
        return strictest([*(ruling.rule for ruling in self.rulings), self.for_the_rest]) or CLEAN

    def as_json(self) -> dict[str, Any]:
        claims = [ruling.as_json() for ruling in self.rulings]
        return {"decision": self.rule.decision, "rule": self.rule.name, "claims": claims}


def references_in(scan: Scan, searcher: "Searcher") -> dict[str, Version]:
    """Those that have left the index since, or whose shard is away, are missing."""
    versions = {}
    for name in {copy.reference for copy in scan.copies}:
        with contextlib.suppress(UnusableIndexError):
            if found := searcher.reference(name):
                versions[name] = {"sha256": found.sha256, "seconds": found.seconds, **asdict(found.labels)}
    return versions


def judge(
    scan: Scan, references: Mapping[str, Version], rules: Rules, uploader: str | None = None
) -> Judgement:
    by_reference: defaultdict[str, list[Copy]] = defaultdict(list)
    for copy in scan.copies:
        by_reference[copy.reference].append(copy)
    rulings = []
    for name, copies in by_reference.items():
        version = references.get(name)
        extent = _extent(copies, scan.seconds, version["seconds"] if version else 0.0)
        # Without its labels and length, no rule can be applied to it.
        rule = (
            rules.for_match(version["collection"], extent, uploader)
            if version
            else rules.for_unexamined(uploader)
        )
        rulings.append(Ruling(name, version, extent, rule))
    rulings.sort(key=lambda ruling: -ruling.extent.seconds)
    is_examined = scan.complete and scan.outcome in ("match", "clean")
    return Judgement(tuple(rulings), CLEAN if is_examined else rules.for_unexamined(uploader))


def _extent(copies: Sequence[Copy], upload_s: float, reference_s: float) -> Extent:
    in_upload_s = length_s((copy.query_start, copy.query_end) for copy in copies)
    in_reference_s = length_s((copy.reference_start, copy.reference_end) for copy in copies)
    return Extent(round(in_upload_s, 3), _share(in_upload_s, upload_s), _share(in_reference_s, reference_s))


def _share(part_s: float, whole_s: float) -> float:
    """A picture has no length, and is copied whole."""
    return round(min(part_s / whole_s, 1.0), 4) if whole_s else 1.0
