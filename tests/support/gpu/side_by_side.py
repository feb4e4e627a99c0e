"""Runs many programs on the GPU at once, for tests whose witnesses are each process's own."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.gpu import nvidia_smi
from support.gpu.program import Program
from support.gpu.run import Run
from support.gpu.runner import copy_recording, plain_environment, write_witnesses
from support.tree import Tree

_LIMIT_S = 240


@dataclass(frozen=True)
class Job:
    """A program with the one checkpoint "end"."""

    command: Callable[[Path], list[str]]  # Given its folder, where it may first build something.
    environment: dict[str, str] = field(default_factory=dict)  # "{folder}" in a value stands for its own.
    status: int = 0


class SideBySide:
    """All run to their checkpoint, nvidia-smi is asked once, and then all exit."""

    def __init__(self, jobs: dict[str, Job], tree: Tree, scratch: Path, kept: Path):
        self._jobs, self._tree, self._scratch, self._kept = jobs, tree, scratch, kept
        self._runs: dict[str, Run] = {}
        self._stops: dict[str, Iterator[str]] = {}
        self.waited: set[str] = set()  # The jobs that nvidia-smi saw at their checkpoint.
        before = nvidia_smi.rows()
        try:
            with ThreadPoolExecutor(len(jobs)) as pool:
                self._starts = {name: pool.submit(self._run_to_checkpoint, name) for name in jobs}
            self.rows = list((Counter(nvidia_smi.rows()) - Counter(before)).elements())
            # Where the rows have our pids, those of other tests can be left out.
            pids = {str(run.program.pid) for run in self._runs.values()}
            self.rows = [row for row in self.rows if row.pid in pids] or self.rows
            with ThreadPoolExecutor(len(jobs)) as pool:
                list(pool.map(self._finish, self._runs))
        finally:
            for run in self._runs.values():
                run.program.close()

    def __getitem__(self, name: str) -> Run:
        self._starts[name].result()
        run = self._runs[name]
        if run.program.status != self._jobs[name].status or name not in self.waited:
            ending = "ran out of time" if run.program.timed_out else f"ended with status {run.program.status}"
            pytest.fail(f"{run} {ending}\n{run.program.stderr.read_text()[-2000:]}", pytrace=False)
        return run

    def _run_to_checkpoint(self, name: str) -> None:
        job, stem = self._jobs[name], self._kept / f"tensors-{name}"
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._scratch))
        tracing = {"LD_PRELOAD": str(self._tree.library), "GPUMEMTRACE_REPORT": "off"}
        own = {variable: value.format(folder=folder) for variable, value in job.environment.items()}
        program = Program(job.command(folder), plain_environment() | tracing | own, folder, stem)
        self._runs[name] = Run(program, stem, self._tree.cli)
        self._stops[name] = program.checkpoints(_LIMIT_S)
        if "end" in self._stops[name]:
            self.waited.add(name)

    def _finish(self, name: str) -> None:
        run = self._runs[name]
        copy_recording(run.program, run.recording("end"))
        list(self._stops[name])
        copy_recording(run.program, run.recording())
        write_witnesses(run, {"end": self.rows})
        # Made now because it is faster side by side. A test that needs a broken one asks again, and fails.
        for checkpoint in ("end", None):
            with suppress(AssertionError):
                run.report(checkpoint)
