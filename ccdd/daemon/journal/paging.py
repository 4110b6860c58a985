"""Pages of a table, newest first, in a time that depends on neither its size nor how rare the rows are.

An index leads with the filters that have many values, goes on with all that have few, and ends with the time.
Each combination of the few values is then a run in order of time, and a page is a merge of the runs' heads.
"""

import heapq
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

Mark = tuple[float, str]
"""A row's time and id."""


@dataclass(frozen=True, slots=True)
class Window:
    limit: int
    from_utc: float | None = None
    to_utc: float | None = None
    before: Mark | None = None
    """The last row of the page before."""


def newest_first(
    database: Connection,
    source: str,
    order: tuple[str, str],
    choices: Mapping[str, Sequence[object]],
    window: Window,
    tests: Mapping[str, object] | None = None,
) -> list[Mark]:
    """`source` names a table and its index. `choices` gives the wanted values of each column that comes
    before the time and id of `order` in that index. `tests` are further conditions, each with its value.
    """
    time, row_id = order
    before = min((math.inf if window.to_utc is None else window.to_utc, ""), window.before or (math.inf, ""))
    since_utc = -math.inf if window.from_utc is None else window.from_utc
    tests = tests or {}
    conditions = [*(f"{column} = ?" for column in choices), *tests, f"{time} >= ?"]
    query = (
        f"SELECT {time}, {row_id} FROM {source} WHERE {' AND '.join(conditions)} "
        f"AND ({time}, {row_id}) < (?, ?) ORDER BY {time} DESC, {row_id} DESC LIMIT ?"
    )
    runs = [
        database.execute(query, (*values, *tests.values(), since_utc, *before, window.limit)).fetchall()
        for values in itertools.product(*choices.values())
    ]
    return list(itertools.islice(heapq.merge(*runs, reverse=True), window.limit))


def one_or_all(wanted: str | None, values: Sequence[str]) -> Sequence[str]:
    return values if wanted is None else [wanted]
