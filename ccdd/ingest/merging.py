"""Brings the references of one index into another, without decoding."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ccdd.errors import CcddError, VocabularyError
from ccdd.index import catalogue, folder, writing
from ccdd.index.catalogue import MAX_ID_BYTES, Labels, Reference
from ccdd.index.entry import Entry
from ccdd.index.store import Store, create_store, open_store
from ccdd.ingest import naming
from ccdd.ingest.jobs import Addition


def merge_indexes(
    index: Path, others: Sequence[Path], on_progress: Callable[[float], None] = lambda _: None
) -> Iterator[Addition]:
    """What became of each reference of the others. Nothing in the index is replaced."""
    sources = [open_store(other) for other in others]
    model = sources[0]
    for source in sources:
        if folder.identity(index) == folder.identity(source.path):
            raise CcddError(f"Cannot merge '{source.path}' into itself.")
        if source.vocabulary.fingerprint != model.vocabulary.fingerprint:
            raise _mismatch(source, model)
    try:
        target = create_store(index, model.vocabulary)
    except VocabularyError as error:
        raise _mismatch(model, open_store(index)) from error
    for place, source in enumerate(sources):
        with source.read() as transaction:
            ids = list(catalogue.ids(transaction))
            for done, reference_id in enumerate(ids, 1):
                with target.turn():
                    addition = _take(target, Entry.stored(transaction, reference_id))
                on_progress((place + done / len(ids)) / len(sources))
                yield addition


def _mismatch(one: Store, other: Store) -> VocabularyError:
    return VocabularyError(
        f"Index '{one.path}' was built with vocabulary {one.vocabulary.fingerprint}, and '{other.path}' "
        f"with {other.vocabulary.fingerprint}. Add the files of one to the other instead."
    )


def _take(target: Store, entry: Entry) -> Addition:
    reference, path = entry.reference, Path(entry.reference.source)
    with target.read() as transaction:
        holders = {name: catalogue.by_id(transaction, name) for name in _possible_ids(reference)}
    for holder in filter(None, holders.values()):
        if holder.sha256 == reference.sha256:
            if writing.revised(holder.labels, _joined(holder.labels, reference.labels)) == holder.labels:
                return Addition(path, "unchanged", id=holder.id)
            writing.relabel(target, holder.id, lambda labels: _joined(labels, reference.labels))
            return Addition(path, "relabelled", id=holder.id)
    if (name := next((name for name, holder in holders.items() if holder is None), None)) is None:
        return Addition(
            path, "failed", f"the id '{reference.id}' and all that could stand in for it are taken"
        )
    writing.add(target, replace(entry, reference=replace(reference, id=name)))
    remark = (
        None if name == reference.id else f"another video has the id '{reference.id}', so it is now '{name}'"
    )
    return Addition(path, "added", remark, reference.seconds, name)


def _possible_ids(reference: Reference) -> list[str]:
    by_path = list(naming.candidates(Path(reference.source)))
    start = (
        reference.id if len(catalogue.name_bytes(reference.id)) < MAX_ID_BYTES - 13 else reference.id[:100]
    )
    # A bare stem is for the reference that had it.
    others = by_path[1:] if reference.id in by_path else []
    return [reference.id, *others, f"{start}@{reference.sha256[:12]}"]


def _joined(ours: Labels, theirs: Labels) -> Labels:
    """What either side chose not to claim stays unclaimed."""
    return Labels(
        title=ours.title or theirs.title,
        owner=ours.owner or theirs.owner,
        collection=ours.collection or theirs.collection,
        disabled=ours.disabled or theirs.disabled,
        excluded_s=ours.excluded_s + theirs.excluded_s,
    )
