"""A TOML file that users write, with complaints that name the key and its line but never a value."""

import difflib
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from ccdd.errors import CcddError

Key = Sequence[str | int]
Model = TypeVar("Model", bound="Table")

# What is no name may be a URL in the wrong place.
_SHOWN = re.compile(r"\w[\w .-]{0,63}")


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, hide_input_in_errors=True)


class TomlFile:
    def __init__(self, path: Path, error: type[CcddError]) -> None:
        """Every fault is raised as an `error`."""
        self._path = path
        self._error = error
        try:
            self._text = path.read_text(encoding="utf-8-sig")
        except OSError as cause:
            raise error(f"Cannot read '{path}': {cause.strerror}.") from None
        except UnicodeDecodeError:
            raise error(f"'{path}' is not UTF-8, as TOML must be. Save it as UTF-8.") from None

    def parse(self, model: type[Model]) -> Model:
        if not self._text.strip():
            # As a failed write leaves it. Taken at its word, it would end every feed or drop every rule.
            raise self._error(f"'{self._path}' is empty. If that is meant, put a comment in it.")
        try:
            return model.model_validate(tomllib.loads(self._text))
        except tomllib.TOMLDecodeError as error:
            hint = " It holds no-break spaces: retype them." if "\xa0" in self._text else ""
            raise self._error(f"'{self._path}' is not valid TOML: {error}.{hint}") from None
        except ValidationError as error:
            # A misspelt key also leaves the right one missing, and is the better clue.
            first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            key = [part for part in first["loc"] if part != "[key]"]
            raise self.complaint(key, _explain(model, key, first["type"], first["msg"])) from None

    def complaint(self, key: Key, problem: str) -> CcddError:
        shown = ".".join(part if _SHOWN.fullmatch(part) else "…" for part in key if isinstance(part, str))
        return self._error(f"'{self._path}', line {self._line_of(key)}, key '{shown}': {problem}")

    def _line_of(self, key: Key) -> int:
        """The parser keeps no positions, so ever more lines are parsed until the key turns up."""
        lines, statement_line = self._text.split("\n"), 1
        for count in range(1, len(lines) + 1):
            try:
                if _holds(tomllib.loads("\n".join(lines[:count])), key):
                    return statement_line
            except tomllib.TOMLDecodeError:
                continue
            statement_line = count + 1
        return self._line_of(key[:-1])


def _holds(table: Any, key: Key) -> bool:
    return not key or (isinstance(table, dict) and key[0] in table and _holds(table[key[0]], key[1:]))


def _explain(model: type[Table], key: Key, kind: str, message: str) -> str:
    if kind == "extra_forbidden":
        keys = (model if len(key) == 1 else _table_under(model, key)).model_fields
        if meant := difflib.get_close_matches(str(key[-1]).lower(), keys, 1):
            return f"There is no such key. Did you mean '{meant[0]}'?"
        if key[-1] in model.model_fields:
            return "This key belongs above the first [table]."
        return f"There is no such key. Use {', '.join(keys)}."
    if kind in ("dict_type", "model_type"):
        table = _table_under(model, key)
        if table is model.model_fields[str(key[0])].annotation:
            return f"Write it as a table: [{key[0]}], with its keys below it."
        needed = next(name for name, field in table.model_fields.items() if field.is_required())
        return f"Write each as a table of its own: [{key[0]}.NAME], with {needed} = ... below it."
    if kind == "missing":
        return "It is missing."
    if kind in ("int_type", "float_type"):
        return f"It must be a {'whole ' * (kind == 'int_type')}number, without quotation marks or a unit."
    if kind == "list_type":
        return 'It must be a list, as in ["a", "b"].'
    return message.removeprefix("Value error, ").removesuffix(".") + "."


def _table_under(model: type[Table], key: Key) -> type[Table]:
    """A top-level key holds one table, or tables by name."""
    annotation: Any = model.model_fields[str(key[0])].annotation
    return (get_args(annotation) or (annotation,))[-1]
