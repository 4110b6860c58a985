"""The TOML file of rules."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ccdd.decisions.rules import DEFAULT_PREFIX, Decision, Rule, Rules
from ccdd.errors import CcddError
from ccdd.toml_file import Table, TomlFile

Seconds = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Collections = Annotated[list[str], Field(min_length=1)]


class RulesError(CcddError):
    """A file of rules cannot be read, or has a fault."""


class _RuleTable(Table):
    decision: Decision
    collections: Collections | None = None
    min_seconds: Seconds | None = None
    max_seconds: Seconds | None = None
    min_upload_share: Share | None = None
    max_upload_share: Share | None = None
    min_reference_share: Share | None = None
    max_reference_share: Share | None = None


class _AllowListTable(Table):
    uploaders: list[Annotated[str, Field(min_length=1)]]
    collections: Collections | None = None


class _RulesFile(Table):
    match: Decision = Rules().match
    unexamined: Decision = Rules().unexamined
    rules: dict[str, _RuleTable] = Field(default_factory=dict)
    allow_lists: dict[str, _AllowListTable] = Field(default_factory=dict)


def read_rules(path: Path) -> Rules:
    text = TomlFile(path, RulesError)
    file = text.parse(_RulesFile)
    for kind, names in (("rules", file.rules), ("allow_lists", file.allow_lists)):
        for name in names:
            if (
                not name
                or name.startswith(DEFAULT_PREFIX)
                or (names is not file.rules and name in file.rules)
            ):
                raise text.complaint((kind, name), "A result names its rule, so give each a name of its own.")
    for name, table in file.rules.items():
        for measure in ("seconds", "upload_share", "reference_share"):
            least, most = getattr(table, f"min_{measure}"), getattr(table, f"max_{measure}")
            if None not in (least, most) and least > most:
                raise text.complaint(("rules", name, f"max_{measure}"), f"It is below min_{measure}.")
    return Rules(
        tuple(Rule(name, **_terms(table)) for name, table in file.rules.items()),
        tuple(Rule(name, "allow", **_terms(table)) for name, table in file.allow_lists.items()),
        file.match,
        file.unexamined,
    )


def _terms(table: Table) -> dict[str, Any]:
    return {name: frozenset(value) if isinstance(value, list) else value for name, value in table}
