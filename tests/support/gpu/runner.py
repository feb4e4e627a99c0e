"""Runs each case at most once with the tracer and once without, one at a time on the GPU."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.gpu import nvidia_smi
from support.gpu.cases import CASES, COMPARED, Case
from support.gpu.program import Program
from support.gpu.run import Run
from support.tree import Tree

_PROGRAM_LIMIT_S = 30
_SCRIPT_LIMIT_S = 120


def plain_environment() -> dict[str, str]:
    """Without the caller's options for the tracer, except the one that says where this machine's CUPTI is."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "GPUMEMTRACE_CUPTI" or not name.startswith(("LD_PRELOAD", "GPUMEMTRACE_"))
    }


def _missing_modules(case: Case) -> list[str]:
    return [module for module in case.modules if find_spec(module) is None]


class Runner:
    """Programs work under `scratch`; their recordings, output and witnesses end up in `kept`."""

    def __init__(self, tree: Tree, scratch: Path, kept: Path):
        self._tree = tree
        self._scratch = scratch
        self.kept = kept
        self._programs: dict[tuple[str, bool], Program] = {}
        self._runs: dict[tuple[str, bool], Run] = {}

    def run(self, name: str, traced: bool) -> Run:
        case = CASES[name]
        if missing := _missing_modules(case):
            pytest.skip(f"{missing[0]} is not installed")
        key = name, traced
        if key not in self._runs:
            if case.modules:
                self._start_scripts()
            with self.neighbour(name):
                self._runs[key] = Run(self._start(*key), self._stem(*key), self._tree.cli)
                self._follow(case, self._runs[key])
        run = self._runs[key]
        if run.program.status != case.status or run.program.timed_out:
            ending = "ran out of time" if run.program.timed_out else f"ended with status {run.program.status}"
            errors = run.program.stderr.read_text()[-2000:]
            pytest.fail(f"{run} {ending} after the checkpoints {run.smi_mib}\n{errors}", pytrace=False)
        return run

    def close(self) -> None:
        for program in self._programs.values():
            program.close()

    def _stem(self, name: str, traced: bool) -> Path:
        return self.kept / (name if traced else f"{name}.bare")

    def _start_scripts(self) -> None:
        """Imports take most of a script's time and come before its first checkpoint, so they can overlap."""
        for name, case in CASES.items():
            if case.modules and not _missing_modules(case):
                self._start(name, traced=True)
                if name in COMPARED:
                    self._start(name, traced=False)

    def _start(self, name: str, traced: bool) -> Program:
        if (name, traced) not in self._programs:
            case = CASES[name]
            folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._scratch))
            environment = plain_environment() | (self._tracing(case) if traced else {})
            program = Program(case.command(self._tree), environment, folder, self._stem(name, traced))
            self._programs[name, traced] = program
        return self._programs[name, traced]

    def _tracing(self, case: Case) -> dict[str, str]:
        ahead = [self._tree.program("libdirect-ioctl.so")] if case.hide_requests else []
        preload = {"LD_PRELOAD": ":".join(map(str, [*ahead, self._tree.library]))}
        options = {f"GPUMEMTRACE_{name}": value for name, value in (("REPORT", "off"), *case.options)}
        return preload if case.reference else preload | options

    @contextmanager
    def neighbour(self, name: str) -> Iterator[None]:
        """Keeps the other process of a case on the GPU, if it has one."""
        job = CASES[name].neighbour
        if job is None:
            yield
            return
        command = [str(self._tree.program("neighbour")), job]
        neighbour = Program(command, plain_environment(), self._scratch, self._scratch / "neighbour")
        with closing(neighbour.checkpoints(_PROGRAM_LIMIT_S + _SCRIPT_LIMIT_S)) as checkpoints:
            assert "present" in checkpoints, f"the neighbour did not start: {neighbour.stderr.read_text()}"
            yield
            list(checkpoints)
        assert neighbour.status == 0, f"the neighbour failed: {neighbour.stderr.read_text()}"

    def _follow(self, case: Case, run: Run) -> None:
        program = run.program
        rows = {}
        try:
            with closing(program.checkpoints(_SCRIPT_LIMIT_S if case.modules else _PROGRAM_LIMIT_S)) as stops:
                for checkpoint in stops:
                    rows[checkpoint] = nvidia_smi.rows()
                    run.listed_pids.update(pid for pid, _ in rows[checkpoint])
                    if checkpoint == "start":
                        continue
                    copy_recording(program, run.recording(checkpoint))
                    now = rows[checkpoint]
                    if str(program.pid) in run.listed_pids:  # Then no other row can be its own.
                        now = [row for row in now if row.pid == str(program.pid)]
                    run.smi_mib[checkpoint] = nvidia_smi.used_mib(program.pid, rows["start"], now)
                    if checkpoint == case.truncate_at:
                        (recording,) = _recordings(program)
                        os.truncate(recording, 0)
                    if checkpoint == case.kill_at:
                        program.kill()
        finally:
            copy_recording(program, run.recording())
            write_witnesses(run, rows)


def _recordings(program: Program) -> Iterator[Path]:
    return program.folder.glob(f"gpumemtrace-*-{program.pid}-*.gmt")


def copy_recording(program: Program, destination: Path) -> None:
    destination.unlink(missing_ok=True)  # An earlier run's file must not stand in for a missing one.
    for recording in _recordings(program):
        shutil.copyfile(recording, destination)


def write_witnesses(run: Run, rows: dict[str, list[nvidia_smi.Row]]) -> None:
    witnesses = {
        "pid": run.program.pid,
        "status": run.program.status,
        "smi_mib": run.smi_mib,
        "smi_rows": rows,
        "results": run.program.results,
        "witnesses": run.program.witnesses,
        "launches": run.program.launches,
    }
    Path(f"{run.stem}.witnesses").write_text(json.dumps(witnesses, indent=2) + "\n")
