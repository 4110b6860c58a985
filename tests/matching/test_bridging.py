import pytest

from ccdd.index.catalogue import Labels, Reference
from ccdd.matching.bridging import bridge_damage
from ccdd.matching.events import Copy

WHOLE_PICTURE = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))


def copy(start_s, end_s, reference_start_s):
    reference_end_s = reference_start_s + end_s - start_s
    return Copy("a", start_s, end_s, reference_start_s, reference_end_s, 0.9, 1.0, False, WHOLE_PICTURE)


@pytest.mark.parametrize(
    ("second", "query_is_damaged", "fields", "is_joined"),
    [
        (copy(7, 12, 17), True, {}, True),
        (copy(7, 12, 17), False, {"complete": False}, True),
        (copy(7, 12, 17), False, {}, False),
        (copy(7, 12, 18), True, {}, False),
        (copy(10, 12, 20), True, {}, False),
        (copy(7, 12, 17), True, {"labels": Labels(excluded_s=((15.0, 17.0),))}, False),
    ],
    ids=["damaged query", "damaged reference", "both whole", "out of step", "long gap", "excluded part"],
)
def test_only_damage_is_bridged(second, query_is_damaged, fields, is_joined):
    reference, first = Reference("a", "", "", 30.0, (480, 270), 1, 25.0, 750, **fields), copy(0, 5, 10)
    bridged = bridge_damage([first, second], lambda _: reference, query_is_damaged=query_is_damaged)
    assert bridged == ([copy(0, 12, 10)] if is_joined else [first, second])
