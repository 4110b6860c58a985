"""Real programs that some tests run."""

import os
import shutil

import pytest


def require_program(name):
    """Its path. Without it the test is skipped, except in CI, which must install it."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not on PATH")
    pytest.skip(f"{name} is not on PATH")
