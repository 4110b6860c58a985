import json

import pytest
from typer.testing import CliRunner

from ccdd import cli
from ccdd.concepts import model_file
from ccdd.concepts.examples import read_examples
from ccdd.concepts.training import train
from ccdd.demo import footage
from index_tools import cli as index_cli
from tests.concepts import scenes


def _runner(app):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture(scope="session")
def ccdd():
    return _runner(cli.app)


@pytest.fixture(scope="session")
def ccdd_index():
    return _runner(index_cli.app)


@pytest.fixture(scope="session")
def examples_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for concept in scenes.CONCEPTS:
        scenes.write_examples(folder / concept, concept, range(12))
    return folder


@pytest.fixture(scope="session")
def examples(examples_folder):
    return read_examples(examples_folder, pytest.fail)


@pytest.fixture(scope="session")
def model(examples):
    return train(examples)


@pytest.fixture(scope="session")
def model_path(tmp_path_factory, model):
    path = tmp_path_factory.mktemp("model") / "model"
    path.write_bytes(model_file.to_bytes(model))
    return path


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """Reeds for 2 s, bars for 1.2 s, beams for 0.8 s."""
    frames = scenes.slides([("reeds", 50), ("bars", 30), ("beams", 20)])
    return footage.write(tmp_path_factory.mktemp("video") / "show.mp4", frames)
