"""The `ccdd-index concepts` commands, and `ccdd-index evaluate concepts`."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ccdd import terminal
from ccdd.commands.tag import ModelArgument
from ccdd.concepts.errors import ConceptError, require_extra
from ccdd.errors import UnknownReferenceError
from ccdd.terminal import JobsOption, JsonOption, clock, printable
from ccdd.workers import core_count
from index_tools.arguments import IndexArgument, counted, output_file

if TYPE_CHECKING:
    from ccdd.cluster.library import Library

FolderArgument = Annotated[
    Path, typer.Argument(help="Holds a folder of pictures for each concept, and _none for those of none.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of every random choice.")]

app = terminal.new_app("Learn concepts from example pictures, and find them in the references.")


@app.command()
def train(
    folder: FolderArgument,
    model: Annotated[Path, typer.Argument(help="The model file to write.")],
    seed: SeedOption = 0,
) -> None:
    """Learn a model, for `ccdd tag` and `ccdd-index concepts tag`."""
    with terminal.plain_errors(), output_file(model) as file:
        require_extra("sklearn", "Training")
        from ccdd.concepts import model_file, training
        from ccdd.concepts.examples import read_examples

        examples = read_examples(folder, terminal.warn, _progress("Describing"))
        file.write(model_file.to_bytes(training.train(examples, seed, _progress("Training"))))
    concepts, pictures = (
        counted(len(examples.concepts), "concept"),
        counted(len(examples.pictures), "picture"),
    )
    print(printable(f"Wrote '{model}': {concepts} from {pictures}."))


@app.command()
def tag(
    index: IndexArgument,
    model: ModelArgument,
    ids: Annotated[
        list[str] | None, typer.Argument(help="Only these references.", show_default=False)
    ] = None,
    jobs: JobsOption = None,
) -> None:
    """Tag the references' shots, from their source files. What this model has tagged is left alone."""
    from ccdd.cluster.opening import open_library
    from ccdd.concepts import model_file
    from ccdd.concepts.references import Tags, store_tags, tag_references, tagged_by

    shot_counts, failed = [], 0
    with terminal.plain_errors():
        library, fingerprint = open_library(index), model_file.fingerprint(model_file.load(model))
        named = set(ids or ())
        wanted = [reference for reference in library.references() if not named or reference.id in named]
        if unknown := named - {reference.id for reference in wanted}:
            raise UnknownReferenceError(f"Index '{index}' has no reference '{min(unknown)}'.")
        done = set().union(*library.read_all(functools.partial(tagged_by, fingerprint)))
        due = [reference for reference in wanted if reference.id not in done]
        results = tag_references(model, due, jobs or core_count())
        for reference, tagging in terminal.with_progress(results, len(due), "Tagging"):
            if not (cause := tagging.error):
                try:
                    tags = Tags.of(tagging, fingerprint)
                    library.change(reference.id, functools.partial(store_tags, reference, tags))
                    shot_counts.append(len(tagging.shots))
                except UnknownReferenceError:
                    cause = "the reference was removed or replaced meanwhile"
            if cause:
                failed += 1
                terminal.warn(f"Cannot tag '{reference.id}' from '{reference.source}': {cause}.")
            elif not tagging.complete:
                terminal.warn(f"Warning about '{reference.id}': only part of it could be read.")
    print(
        f"Tagged {counted(sum(shot_counts), 'shot')} of {counted(len(shot_counts), 'reference')}; "
        f"{len(wanted) - len(due)} unchanged, {failed} failed."
    )
    if failed:
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


@app.command("list")
def list_shots(
    index: IndexArgument,
    concept: Annotated[str | None, typer.Argument(help="Leave it out to see the concepts.")] = None,
    top: Annotated[int, typer.Option(min=1, help="Shots to show.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Show the references' shots of a concept, best first."""
    from ccdd.cluster.opening import open_library

    with terminal.plain_errors():
        library = open_library(index)
        untagged = (
            _list_concepts(library, as_json)
            if concept is None
            else _list_best(library, concept, top, as_json)
        )
    if untagged:
        terminal.warn(
            f"Left out for want of tags: {counted(untagged, 'reference')}. Run `ccdd-index concepts tag`."
        )


def evaluate(
    folder: FolderArgument,
    folds: Annotated[int, typer.Option(min=2, help="Parts into which the pictures are split.")] = 5,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate concept models on example pictures: average precision of the paper's four runs."""
    with terminal.plain_errors():
        require_extra("sklearn", "Evaluating concepts")
        from ccdd.concepts.examples import read_examples
        from index_tools.evaluation.concepts import cross_validate

        examples = read_examples(folder, terminal.warn, _progress("Describing"))
        runs = cross_validate(examples, folds, seed, _progress("Training"))
    judged = list(runs[0].average_precision)
    for concept in examples.concepts:
        if concept not in judged:
            terminal.warn(f"'{concept}' is not judged: some fold would leave too little to learn it from.")
    if as_json:
        for run in runs:
            terminal.print_json(
                {"run": run.name, "map": run.mean, "average_precision": run.average_precision}
            )
        return
    rows = [(concept, *(f"{run.average_precision[concept]:.3f}" for run in runs)) for concept in judged]
    terminal.print_table(("Average precision", *(run.name for run in runs)), rows)
    print()
    terminal.print_table(("Run", "MAP"), ((run.name, f"{run.mean:.3f}") for run in runs))


def _list_concepts(library: "Library", as_json: bool) -> int:
    from ccdd.concepts.references import LIKELY_FROM

    counts, untagged = _likely_shot_counts(library)
    if as_json:
        for concept, count in counts.items():
            terminal.print_json({"concept": concept, "shots": count})
    else:
        rows = ((concept, f"{count:,}") for concept, count in counts.items())
        terminal.print_table(("Concept", f"Shots from {LIKELY_FROM} up"), rows)
    return untagged


def _list_best(library: "Library", concept: str, top: int, as_json: bool) -> int:
    from ccdd.concepts.names import concept_name
    from ccdd.concepts.references import best_first, best_shots

    parts, untagged = zip(
        *library.read_all(functools.partial(best_shots, concept_name(concept), top)), strict=True
    )
    if not (shots := best_first(list(itertools.chain(*parts)), top)):
        known = ", ".join(_likely_shot_counts(library)[0])
        raise ConceptError(f"No reference is tagged for '{concept}'. The index has: {known}.")
    if as_json:
        for shot in shots:
            terminal.print_json(shot._asdict())
    else:
        rows = (
            (s.reference, f"{clock(s.start)}-{clock(s.end)}" if s.end else "", f"{s.score:.3f}")
            for s in shots
        )
        terminal.print_table(("Reference", "Shot", "Score"), rows)
    return sum(untagged)


def _likely_shot_counts(library: "Library") -> tuple[dict[str, int], int]:
    from ccdd.concepts.references import likely_shot_counts

    parts, untagged = zip(*library.read_all(likely_shot_counts), strict=True)
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part)
    if not counts:
        raise ConceptError(f"Index '{library.path}' has no tags. Make them with `ccdd-index concepts tag`.")
    return dict(sorted(counts.items())), sum(untagged)


def _progress(description: str) -> Callable[[Sequence[Any]], Iterable[Any]]:
    return lambda items: terminal.with_progress(items, len(items), description)
