"""What one `gpumemtrace report` takes."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from support.tree import Tree


class ReportCost(NamedTuple):
    seconds: float
    peak_mib: float
    output: str


def report_cost(tree: Tree, *arguments: str | Path, expected: str) -> ReportCost:
    """Fails unless the report has the text `expected`."""
    command = [tree.program("measured"), tree.cli, "report", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0 or expected not in done.stdout:
        raise ChildProcessError(f"the report on {arguments[0]} failed or lacks {expected!r}: {done.stderr}")
    seconds, peak_kib = done.stderr.split()[-2:]
    return ReportCost(float(seconds), int(peak_kib) / 1024, done.stdout)
