"""Public data for tests, without ever reaching for the network."""

import os
from functools import cache
from pathlib import Path

import pytest

from widedeep.data.catalogue import PublicSet
from widedeep.data.fetching import DATA_DIR, MIRROR
from widedeep.data.recorded import load_recorded

CHECKOUT_DATA = Path(__file__).parents[2] / "data"
# Resolved now, because tests change both the environment and the working directory.
_FOLDERS = [
    *(Path(os.environ[name]).resolve() for name in (DATA_DIR, MIRROR) if os.environ.get(name)),
    CHECKOUT_DATA,
]


def public_data_dir(*names):
    """A folder that already holds these sets, so that nothing is fetched. Skips without one."""
    pins = [pin for name in names for pin in PublicSet(name).pins]
    for folder in _FOLDERS:
        if all((folder / pin.path).is_file() for pin in pins):
            return folder
    pytest.skip(f"needs public data: run `widedeep data fetch {' '.join(names)}` or set {MIRROR}")


def use_public_data(monkeypatch, *names):
    """Make these sets available to the test and to the processes it starts, or skip it."""
    monkeypatch.setenv(DATA_DIR, str(public_data_dir(*names)))


@cache
def recorded(name):
    """`load_recorded(name)`, read once and shared between tests: do not change the lists."""
    with pytest.MonkeyPatch.context() as patch:
        use_public_data(patch, name)
        return load_recorded(name)
