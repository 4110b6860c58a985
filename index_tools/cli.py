"""The `ccdd-index` command. Each command imports what it needs, so that `--help` answers at once."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.errors import UnreadableVideoError, VocabularyError
from ccdd.paths import files_in
from ccdd.terminal import JobsOption, JsonOption, clock, printable
from ccdd.workers import core_count, tune_process
from index_tools.arguments import IndexArgument, counted, output_file
from index_tools.evaluation import cli as evaluation

app = terminal.new_app("Build, maintain and evaluate ccdd's indexes of reference videos.")
app.callback()(tune_process)
app.add_typer(evaluation.app, name="evaluate", cls=evaluation.CopiesByDefault)


@app.command()
def add(
    index: IndexArgument,
    paths: Annotated[list[Path], typer.Argument(help="Video files, or folders of them.", readable=False)],
    jobs: JobsOption = None,
    vocabulary: Annotated[
        Path | None, typer.Option(help="For a new index: a file made by `train`.", show_default="built in")
    ] = None,
) -> None:
    """Index videos, each under its file's stem. Makes the index if need be."""
    from ccdd.features.vocabulary import Vocabulary
    from ccdd.index.store import create_store
    from ccdd.ingest.adding import add_files

    outcomes: Counter[str] = Counter()
    added_s = 0.0
    with terminal.plain_errors():
        files = files_in(paths)
        store = create_store(index, Vocabulary.load(vocabulary) if vocabulary else None)
        additions = add_files(store, files, jobs or core_count())
        for addition in terminal.with_progress(additions, len(files), "Indexing"):
            outcomes[addition.outcome] += 1
            added_s += addition.seconds
            if addition.remark:
                lead = "Cannot add" if addition.outcome == "failed" else "Warning about"
                terminal.warn(f"{lead} '{addition.path}': {addition.remark}.")
    print(
        f"Added {counted(outcomes['added'] + outcomes['replaced'], 'reference')} ({clock(added_s)}); "
        f"{outcomes['unchanged']} unchanged, {outcomes['failed']} failed."
    )
    if outcomes["failed"]:
        raise typer.Exit(terminal.EXIT_BAD_INPUT)


@app.command("list")
def list_references(index: IndexArgument, as_json: JsonOption = False) -> None:
    """Show the references."""
    from ccdd.index import catalogue
    from ccdd.index.store import open_store

    with terminal.plain_errors(), open_store(index).read() as transaction:
        references = catalogue.references(transaction)
    if as_json:
        for reference in references:
            terminal.print_json(asdict(reference))
        return
    if references:
        rows = ((r.id, clock(r.seconds), str(r.keyframe_count), r.source) for r in references)
        terminal.print_table(("Reference", "Length", "Keyframes", "Source"), rows)
    print(f"{counted(len(references), 'reference')}, {clock(sum(r.seconds for r in references))} in all.")


@app.command()
def remove(
    index: IndexArgument, ids: Annotated[list[str], typer.Argument(help="Ids, as `list` shows them.")]
) -> None:
    """Remove references: all of these, or none if one is unknown."""
    from ccdd.index import writing
    from ccdd.index.store import open_store

    with terminal.plain_errors():
        writing.remove(open_store(index), ids)
    print(f"Removed {counted(len(set(ids)), 'reference')}.")


@app.command()
def check(index: IndexArgument) -> None:
    """Verify every record. The exit status is 0 when the index is sound."""
    from ccdd.index.store import open_store
    from index_tools.checking import Inspection

    fault_count = 0
    with terminal.plain_errors(), open_store(index).read() as transaction:
        inspection = Inspection(transaction)
        steps = inspection.steps()
        for step in terminal.with_progress(steps, len(steps), "Checking"):
            for fault in step():
                fault_count += 1
                terminal.warn(fault)
    if fault_count:
        print(printable(f"Index '{index}' is damaged: {counted(fault_count, 'fault')}."))
        raise typer.Exit(terminal.EXIT_BAD_INPUT)
    references = counted(len(inspection.reference_numbers), "reference")
    print(
        printable(
            f"Index '{index}' is sound: {references}, {counted(len(inspection.segment_keys), 'segment')}."
        )
    )


@app.command()
def train(
    output: Annotated[Path, typer.Argument(help="The vocabulary file to write.")],
    paths: Annotated[
        list[Path], typer.Argument(help="Pictures, videos, or folders of them.", readable=False)
    ],
    words: Annotated[int, typer.Option(min=1, help="Visual words to learn.")] = 20_000,
    views: Annotated[int, typer.Option(min=1, help="Cropped and compressed views of each picture.")] = 16,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of every random choice.")] = 0,
    plain_sift: Annotated[
        bool, typer.Option("--plain-sift", help="Plain SIFT, which misses mirrored copies: for comparison.")
    ] = False,
) -> None:
    """Learn a vocabulary, for `add --vocabulary`."""
    import numpy as np

    from index_tools import training

    with terminal.plain_errors(), output_file(output) as file:
        if words > training.MAX_WORDS:
            raise VocabularyError(f"A vocabulary holds at most {training.MAX_WORDS} words, not {words}.")
        files, skipped = files_in(paths), 0
        trainer = training.Trainer(words, seed, flip_invariant=not plain_sift)
        rng = np.random.default_rng(seed)
        for path in terminal.with_progress(files, len(files), "Describing"):
            try:
                for view in training.views(path, views, rng):
                    trainer.add(view)
            except UnreadableVideoError as error:
                skipped += 1
                terminal.warn(f"Skipped '{path}', which shows no picture: {error}.")
        terminal.warn("Clustering.")
        vocabulary = trainer.train()
        file.write(vocabulary.to_bytes())
    print(
        printable(
            f"Wrote '{output}': {counted(vocabulary.word_count, 'word')} from "
            f"{counted(len(files) - skipped, 'file')}, fingerprint {vocabulary.fingerprint}."
        )
    )
