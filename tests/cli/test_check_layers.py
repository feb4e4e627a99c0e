"""The lint that keeps an include from going up through the layers."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "lib" / "check_layers.py"
LAYERS = """\
base
reports/text base
reports/audit/scan base
reports/audit reports/audit/scan reports/text base
"""


@pytest.fixture
def faults(tmp_path):
    def check(path: str, *lines: str) -> list[str]:
        (tmp_path / "layers.txt").write_text(LAYERS)
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("".join(f"{line}\n" for line in lines))
        command = [sys.executable, "-B", SCRIPT, "layers.txt", path]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return done.stdout.splitlines()

    return check


def test_includes_that_go_down_or_stay_in_the_layer_pass(faults):
    lines = ['#include "reports/text/deep/b.h"', '#include "base/c.h"', "#include <fmt/format.h>"]
    assert faults("reports/text/a.cpp", *lines) == []


@pytest.mark.parametrize("line", ['#include "reports/text/b.h"', "  #  include<reports/text/b.h>"])
def test_an_upward_include_fails_with_its_line_however_it_is_written(faults, line):
    assert faults("base/a.h", "#pragma once", line) == [
        "base/a.h:2: includes reports/text/b.h, but base does not use reports/text"
    ]


def test_a_layer_inside_anothers_folder_is_its_own(faults):
    assert faults("reports/audit/a.cpp", '#include "reports/audit/scan/b.h"') == []
    assert faults("reports/audit/scan/b.h", '#include "reports/audit/a.h"') == [
        "reports/audit/scan/b.h:1: includes reports/audit/a.h, "
        "but reports/audit/scan does not use reports/audit"
    ]


@pytest.mark.parametrize("name", ["base/../reports/text/b.h", "b.h"])
def test_a_path_that_is_not_from_the_root_fails(faults, name):
    assert faults("base/a.cpp", f'#include "{name}"') == [
        f"base/a.cpp:1: {name} is in no layer; give its path from the project's root"
    ]


def test_a_folder_in_no_layer_fails(faults):
    assert faults("reports/misc/a.cpp") == [
        "reports/misc/a.cpp: its folder is in no layer; add one with gmt_add_layer"
    ]


def test_tests_may_include_anything_and_reference_programs_only_their_own(faults):
    assert faults("tests/unit/a.cpp", '#include "reports/audit/a.h"') == []
    assert faults("kernels/a.cu", '#include "kernels/b.h"', '#include "base/c.h"') == [
        "kernels/a.cu:2: includes base/c.h, but kernels does not use base"
    ]
