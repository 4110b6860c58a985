"""The command that learns a vocabulary."""

from pathlib import Path
from typing import Annotated

import typer

from ccdd import terminal
from ccdd.errors import UnreadableVideoError, VocabularyError
from ccdd.paths import files_in
from ccdd.terminal import printable
from index_tools.arguments import counted, output_file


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
