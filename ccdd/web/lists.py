"""What the journal's lists share: a period, and pages."""

from collections.abc import Callable
from typing import Any

from fastapi import Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ccdd.daemon.journal.paging import Mark, Window
from ccdd.web.problems import EscapedJSONResponse


class ListQuery(BaseModel):
    # A misspelt filter would otherwise select everything.
    model_config = ConfigDict(extra="forbid")

    from_: AwareDatetime | None = Field(None, alias="from", description="At or after this time.")
    to: AwareDatetime | None = Field(None, description="Before this time.")
    limit: int = Field(100, ge=1, le=1000)
    page: str | None = Field(None, pattern=r"^-?[0-9]+\.[0-9]+_[0-9a-f-]+$", description="The last `next`.")

    @property
    def window(self) -> Window:
        """One row more than the page, to tell whether another follows."""
        from_utc, to_utc = (edge.timestamp() if edge else None for edge in (self.from_, self.to))
        time_utc, _, row_id = (self.page or "").partition("_")
        return Window(self.limit + 1, from_utc, to_utc, (float(time_utc), row_id) if self.page else None)

    def answer(self, name: str, marks: list[Mark], as_json: Callable[[str], Any]) -> Response:
        page = marks[: self.limit]
        following = "{}_{}".format(*page[-1]) if len(marks) > len(page) else None
        return EscapedJSONResponse({name: [as_json(row_id) for _, row_id in page], "next": following})
