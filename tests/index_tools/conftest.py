import shutil

import pytest
from typer.testing import CliRunner

from index_tools.cli import app


@pytest.fixture(scope="session")
def ccdd_index():
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def own_index(index, tmp_path):
    return shutil.copytree(index, tmp_path / "index")
