"""What the references API takes and gives."""

import os
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ccdd.errors import CcddError
from ccdd.index.catalogue import MAX_ID_BYTES, Reference

MOST_EXCLUSIONS = 1000


class StaleRevisionError(CcddError):
    """A change was meant for labels that someone else has changed since."""


Label = Annotated[str, StringConstraints(max_length=1000, strip_whitespace=True)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Range = Annotated[list[Seconds], Field(min_length=2, max_length=2)]


class Closed(BaseModel):
    # A misspelt filter would otherwise select everything, and a misspelt label change nothing.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ReferenceQuery(Closed):
    q: str = Field("", max_length=200, description="Words that occur in the id, title, owner or collection.")
    owner: str | None = None
    collection: str | None = None
    disabled: bool | None = None
    limit: int = Field(100, ge=1, le=1000)
    page: str = Field(
        "", pattern="^([0-9a-f]{2})*$", max_length=2 * MAX_ID_BYTES, description="The last `next`."
    )


class Relabelling(Closed):
    """What is left out stays as it is."""

    title: Label = ""
    owner: Label = ""
    collection: Label = ""
    disabled: bool = Field(False, strict=True)
    excluded: list[Range] = Field([], max_length=MOST_EXCLUSIONS, description="Replaces them all.")
    revision: int | None = Field(None, description="Refuse with 409 unless the reference is still at this.")


class NewReference(Closed):
    id: Label = Field("", description="Without it, the file's name less its suffix.")
    title: Label = ""
    owner: Label = ""
    collection: Label = ""


class Exclusion(Closed):
    start: Seconds
    end: Seconds


class ReferenceRecord(BaseModel):
    id: str
    title: str
    owner: str
    collection: str
    seconds: float
    sha256: str
    disabled: bool
    excluded: list[Range] = Field(description="Starts and ends of what is never claimed.")
    revision: int = Field(description="Grows with each change of the labels.")
    findable: bool = Field(description="False if it has too little picture ever to be found.")
    complete: bool = Field(description="False if part of its file was damaged or missing.")
    preview: str = Field(description="The address of its pictures.")


class Overlap(BaseModel):
    """From `start` to `end`, the new reference shows this range of another."""

    start: float
    end: float
    reference: str
    reference_start: float
    reference_end: float
    score: float
    mirrored: bool


class AddedReference(ReferenceRecord):
    outcome: Literal["added", "replaced", "relabelled", "unchanged"]
    warning: str | None
    overlaps: list[Overlap]


class ReferencePage(BaseModel):
    references: list[ReferenceRecord]
    next: str | None


def record_of(reference: Reference) -> dict[str, Any]:
    """As `ReferenceRecord` describes it. Pydantic itself cannot write an id that is not UTF-8."""
    labels = reference.labels
    return {
        "id": reference.id,
        "title": labels.title,
        "owner": labels.owner,
        "collection": labels.collection,
        "seconds": reference.seconds,
        "sha256": reference.sha256,
        "disabled": labels.disabled,
        "excluded": labels.excluded_s,
        "revision": labels.revision,
        "findable": reference.keyframe_count > 0,
        "complete": reference.complete,
        "preview": f"/v1/previews/{in_address(reference.id)}",
    }


def in_address(reference_id: str) -> str:
    return quote(os.fsencode(reference_id), safe="")
