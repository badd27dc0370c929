"""Real Git and DVC, on small copies of this repository."""

import os
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from dvc.cli import main as dvc_main

from support.paper import ROOT

SETUP = [".dvc/config", ".dvc/.gitignore", ".dvc/merge-driver", ".dvcignore", ".gitattributes"]


@contextmanager
def isolated(home):
    """From this machine's settings of Git and DVC."""
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("DVC_SITE_CACHE_DIR", str(home / "site"))
        patch.setenv("DVC_GLOBAL_CONFIG_DIR", str(home / "dvc"))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield


def git(folder, *words):
    done = subprocess.run(["git", *map(str, words)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dvc(folder, *words):
    with chdir(folder):
        assert dvc_main([*map(str, words), "--quiet"]) == 0


def copy_of(folder, paths):
    for path in [*SETUP, ".gitignore", *paths]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / path).is_dir() else shutil.copy)(ROOT / path, folder / path)
    git(folder, "init", "--initial-branch=main")
    return folder
