"""The binaries of tests/cli/binaries, and what the tests of `audit` read from its output."""

import json
import shutil
from pathlib import Path

MIB = 1 << 20
OLD = "1/libsolver.so"
NEW = "2/libsolver.so"
FACTOR = "factor(unsigned int*)"
PIVOT = "pivot(unsigned int*)"


def copy_binaries(tree, monkeypatch) -> None:
    """Into the current folder, so that paths in the output are short, and with any real GPU hidden."""
    shutil.copytree(tree.program("audited"), Path.cwd(), dirs_exist_ok=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)


def as_json(gpumemtrace, *arguments) -> dict:
    return json.loads(gpumemtrace.output(*arguments, "--format", "json"))
