"""Sends a capture through the shipped library's hook, with no GPU and none of the fakes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from support.gpu.report import MIB, Report
from support.tree import Tree

_REPLAYER = Path(__file__).with_name("replayer.py")
_LIMIT_S = 120


def _output(command: list, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=_LIMIT_S, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def witnessed_mib(steps: list[dict]) -> dict[str, int]:
    return {step["checkpoint"]: step["held_mib"] for step in steps}


def replayed_mib(tree: Tree, steps: list[dict]) -> dict[str, float]:
    """The ledger's total at each checkpoint."""
    environment = {
        "LD_PRELOAD": f"{tree.library}:{tree.program('libreplayed-driver.so')}",
        "GPUMEMTRACE_REPORT": "off",
        "GPUMEMTRACE_TIMING": "off",
    }
    totals = {}
    with tempfile.TemporaryDirectory() as folder:
        _output([sys.executable, "-B", "-S", _REPLAYER], input=json.dumps(steps), env=environment, cwd=folder)
        for number, step in enumerate(steps):
            report = Report(
                _output([tree.cli, "report", f"step-{number}.gmt", "--format", "json"], cwd=folder)
            )
            totals[step["checkpoint"]] = sum(each["end_bytes"] for each in report.process["devices"]) / MIB
    return totals
