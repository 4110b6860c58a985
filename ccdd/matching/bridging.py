"""Damage smears the picture up to the next key frame. That does not make two copies of one."""

from collections.abc import Callable

from ccdd.index.catalogue import Reference
from ccdd.matching import slices
from ccdd.matching.events import Copy

LONGEST_DAMAGE_S = 4.0
SAME_LINE_S = 0.2


def bridge_damage(
    copies: list[Copy], look_up: Callable[[str], Reference | None], *, query_is_damaged: bool
) -> list[Copy]:
    """Join the copies that go on in step after a short gap, where either video is known to be damaged."""

    def are_one(first: Copy, second: Copy) -> bool:
        gap_s = second.query_start - first.query_end
        in_step = abs(second.reference_start - first.reference_end - first.speed * gap_s) <= SAME_LINE_S
        if not (
            in_step and -SAME_LINE_S <= gap_s <= LONGEST_DAMAGE_S and slices.share_a_place(first, second)
        ):
            return False
        if (reference := look_up(first.reference)) is None or (reference.complete and not query_is_damaged):
            return False
        return not any(
            start_s < second.reference_start and first.reference_end < end_s
            for start_s, end_s in reference.labels.excluded_s
        )

    return slices.join(([copy] for copy in sorted(copies, key=lambda copy: copy.query_start)), are_one)
