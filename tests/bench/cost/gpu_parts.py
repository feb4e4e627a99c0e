"""The measurements on a GPU, which they need to themselves."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.cost.arms import Arm, interleaved
from bench.cost.machine import output_of
from bench.cost.samples import Samples
from bench.cost.worker import Worker, WorkerError
from support.tree import Tree

PROGRAMS = Path(__file__).parent / "programs"
START_UP_ROUNDS = 5
SIZE_CAP = "1MiB"

Team = dict[str, list[Worker]]


@dataclass(frozen=True)
class Work:
    name: str
    loop: str
    rounds: int
    length_s: float
    arms: tuple[str, ...]
    unit_ns: float = 1e3


_TIMED = ("bare", "off", "default", "nsys")
_OF_GRAPHS = ("bare", "default", "nodes", "nsys", "nsys-nodes")
# Its target is finer than the differences between rounds and between processes, so it gets many of both.
LAUNCH = Work("launch, us", "launches", 320, 0.015, (*_TIMED, "floor"))
LAUNCH_TEAMS = 4
CUDA_WORKS = (
    Work("graph of 300 nodes, waited for, us", "waited-graph", 24, 0.02, _OF_GRAPHS),
    Work("launch from 8 threads, us", "threads", 12, 0.05, _TIMED),
    Work("cudaMalloc and free of 1 KiB, us", "small-malloc", 20, 0.01, _TIMED),
)
SERVER = Work("server, us a request", "server", 96, 0.03, ("bare", "off"))
STEP = Work("training step, ms", "step", 8, 0.3, _TIMED, unit_ns=1e6)
COUNTED_STEP = Work("training step with counters, ms", "step", 16, 0.5, ("bare", "counters"), unit_ns=1e6)
JAX_STEP = Work("JAX training step, ms", "step", 32, 0.1, ("bare", "off", "default"), unit_ns=1e6)
TOKENS = tuple(
    Work(name, loop, rounds, 0, (*_TIMED, "on-demand"), unit_ns=1e6)
    for name, loop, rounds in (("token, ms", "repeat", 144), ("token of a growing text, ms", "grow", 72))
)
LLAMA = "llama.cpp, tokens a second"
LLAMA_ROUNDS = 5


def _share_one_core(team: Team) -> None:
    """Cores differ in pace. Only the main threads move, so those of a tracer keep the other cores."""
    for workers in team.values():
        for worker in workers:
            os.sched_setaffinity(worker.pid, {max(os.sched_getaffinity(0))})


@dataclass(frozen=True)
class GpuParts:
    tree: Tree
    arms: dict[str, Arm]
    samples: Samples
    scratch: Path
    llama_bench: list[str]
    earlier_teams: int = 0  # Of the same work, whose processes have the lower numbers.

    def start_up(self) -> None:
        requests = self.scratch / "short"
        requests.write_text("launches 0\n")
        arms = {name: self.arms[name] for name in ("bare", "nsys") if name in self.arms}
        arms["default"] = self._default_with(GPUMEMTRACE_REPORT="on")
        for turn, name in interleaved(list(arms), START_UP_ROUNDS):
            command = arms[name].command([self.tree.program("loops"), requests, "/dev/null"])
            start = time.perf_counter()
            subprocess.run(
                command, env=arms[name].environment(), cwd=self.scratch, capture_output=True, check=True
            )
            self.samples.add("short program, s", name, time.perf_counter() - start, turn)

    def recording(self) -> None:
        capped = self._default_with(GPUMEMTRACE_MAX_SIZE=SIZE_CAP)
        for name, arm in {"default": self.arms["default"], "capped": capped}.items():
            worker = Worker(arm.command([self.tree.program("loops")]), arm.environment(), self.scratch / name)
            launches = worker.run("launches", 1.5).operations
            worker.run("malloc", 0)  # Sets the peak after the cap is reached.
            worker.finish()
            report = output_of(self.tree.cli, "report", worker.recording(), "--format", "json")
            (process,) = json.loads(report)["processes"]
            size_bytes = worker.recording().stat().st_size
            self.samples.add("recording, MiB", name, size_bytes / 2**20)
            self.samples.add("recording, B a launch", name, size_bytes / launches)
            self.samples.add("launches not timed", name, launches - process["timing"]["timed_launches"])
            self.samples.add("ledger's peak, MiB", name, process["devices"][0]["peak_bytes"] / 2**20)

    def launches(self) -> None:
        for team in range(LAUNCH_TEAMS):
            own = replace(self, scratch=self.scratch / str(team), earlier_teams=team)
            own._in_turns([self.tree.program("loops")], (LAUNCH,), processes=8)

    def loops(self) -> None:
        with self._team([self.tree.program("loops")], CUDA_WORKS, processes=3) as team:
            for work in CUDA_WORKS:
                self._measure(work, team)
            for name, workers in team.items():
                for turn, worker in enumerate(workers):
                    self.samples.add("host's peak, MiB", name, worker.memory_mib("VmHWM"), turn)

    def server(self) -> None:
        self._in_turns([self.tree.program("loops")], (SERVER,), processes=12)

    def step(self) -> None:
        self._in_turns([sys.executable, PROGRAMS / "pytorch_loops.py"], (STEP,), processes=2)

    def jax_step(self) -> None:
        self._in_turns([sys.executable, PROGRAMS / "jax_loop.py"], (JAX_STEP,), processes=3)

    def counters(self) -> None:
        """A GPU's counters serve one process at a time."""
        with self._team(
            [sys.executable, PROGRAMS / "pytorch_loops.py"], (COUNTED_STEP,), processes=1
        ) as team:
            self._measure(COUNTED_STEP, team)
        report = output_of(self.tree.cli, "report", team["counters"][0].recording(), "--format", "json")
        if problem := json.loads(report)["processes"][0]["timing"]["counters_problem"]:
            raise WorkerError(f"the counters were not sampled: {problem}")

    def generation(self) -> None:
        team = self._in_turns([sys.executable, PROGRAMS / "generation_loop.py"], TOKENS, processes=6)
        # A tracer that missed tensors would look fast.
        report = output_of(self.tree.cli, "report", team["off"][0].recording(), "--format", "json")
        (cache,) = json.loads(report)["processes"][0]["devices"][0]["allocators"]
        if cache["mismatch_bytes"] != 0 or not cache["holders"]:
            raise WorkerError("the tensors or their holders were not recorded")

    def llama(self) -> None:
        for turn, name in interleaved(
            [name for name in ("bare", "default", "nsys") if name in self.arms], LLAMA_ROUNDS
        ):
            arm = self.arms[name]
            command = arm.command([*self.llama_bench, "-p", "0", "-n", "128", "-r", "5", "-o", "jsonl"])
            lines = subprocess.check_output(command, env=arm.environment(), cwd=self.scratch, text=True)
            (result,) = (json.loads(line) for line in lines.splitlines() if line.startswith("{"))
            self.samples.add(LLAMA, name, statistics.median(result["samples_ts"]), turn)

    def _in_turns(self, program: list[str | Path], works: tuple[Work, ...], processes: int) -> Team:
        with self._team(program, works, processes) as team:
            _share_one_core(team)
            for work in works:
                self._measure(work, team)
        # A tracer that gave up would look fast.
        for worker in team["off"]:
            if "gpumemtrace:" in worker.output():
                raise WorkerError(f"{worker.folder.name} said: {worker.output()}")
        return team

    def _default_with(self, **variables: str) -> Arm:
        return replace(self.arms["default"], variables=self.arms["default"].variables | variables)

    @contextmanager
    def _team(self, program: list[str | Path], works: tuple[Work, ...], processes: int) -> Iterator[Team]:
        """Several processes for each arm, because two runs of one program differ in pace."""
        folder = self.scratch / Path(program[-1]).stem
        team = {
            name: [
                Worker(arm.command(program), arm.environment(), folder / f"{name}-{i}")
                for i in range(processes)
            ]
            for name, arm in self.arms.items()
            if any(name in work.arms for work in works)
        }
        everyone = [worker for workers in team.values() for worker in workers]
        try:
            for worker in everyone:
                worker.wait_until_ready()
            yield team
        finally:
            for worker in everyone:
                worker.dismiss()
            # A profiler left converting its records would disturb the next part.
            for worker in everyone:
                worker.finish()

    def _measure(self, work: Work, team: Team) -> None:
        for turn, name in interleaved([name for name in work.arms if name in team], work.rounds):
            process = turn % len(team[name])
            pace = team[name][process].run(work.loop, work.length_s)
            number = self.earlier_teams * len(team[name]) + process
            self.samples.add(work.name, name, pace.each_ns / work.unit_ns, turn, number)
