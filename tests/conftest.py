"""What tests may need from outside the checkout. Each is a skip where it is missing, but in CI a missing program or
module is a failure."""

import importlib
import importlib.util
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def _missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need_program(name):
    """The program's path."""
    return shutil.which(name) or _missing(f"the program {name} is not on PATH")


def need_module(name):
    """The module, imported."""
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        _missing(f"the module {name} is not installed")
    return importlib.import_module(name)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    return folder if folder.is_dir() else pytest.skip("../shared/data is absent")
