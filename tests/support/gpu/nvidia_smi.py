"""The witness that users trust: nvidia-smi's figure for each process."""

import shutil
import subprocess
from collections import Counter
from typing import NamedTuple

import pytest


class Row(NamedTuple):
    pid: str
    used_mib: int


def _ask(*arguments: str) -> subprocess.CompletedProcess:
    return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=60)


def why_no_gpu() -> str | None:
    if shutil.which("nvidia-smi") is None:
        return "no GPU: nvidia-smi is not installed"
    answer = _ask("--list-gpus")
    if answer.returncode != 0 or "GPU 0" not in answer.stdout:
        return f"no GPU: nvidia-smi says {(answer.stdout + answer.stderr).strip()!r}"
    return None


def gpu_and_driver() -> str:
    return _ask("--query-gpu=name,driver_version", "--format=csv,noheader").stdout.strip()


def rows() -> list[Row]:
    answer = _ask("--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits")
    assert answer.returncode == 0, f"nvidia-smi failed: {answer.stdout}{answer.stderr}"
    fields = [line.split(", ") for line in answer.stdout.splitlines() if ", " in line]
    if not all(used.isdigit() for _, used in fields):
        pytest.skip(f"nvidia-smi has no figure for each process here: {answer.stdout!r}")
    return [Row(pid, int(used)) for pid, used in fields]


def used_mib(pid: int, before: list[Row], now: list[Row]) -> int:
    """What a process holds, given the rows from before it used the GPU. One with no context has no row."""
    new = list(now)
    # In a container the pids can be the host's, or the same for every process.
    for old in before:
        successors = [row for row in new if row.pid == old.pid]
        if successors:
            new.remove(min(successors, key=lambda row: abs(row.used_mib - old.used_mib)))
    own = [row for row in new if row.pid == str(pid)] or new
    assert len({row.pid for row in own}) <= 1, (
        f"cannot tell which of {now} is process {pid}; before: {before}"
    )
    return sum(row.used_mib for row in own)


def last_mib(pid: int, before: list[Row], after: list[Row]) -> list[int]:
    """What a process may have held, given the rows just before and after its end.

    There is one figure, unless the pids are not this container's and others changed at the same moment.
    """
    gone = list((Counter(before) - Counter(after)).elements())
    return [row.used_mib for row in [row for row in gone if row.pid == str(pid)] or gone]
