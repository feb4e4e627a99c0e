"""The measurements on a GPU, which they need to themselves."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.cost.arms import AFTER_WINDOW, Arm, interleaved
from bench.cost.machine import output_of
from bench.cost.report_cost import report_cost
from bench.cost.samples import Samples
from bench.cost.targets import DEEP_OPS, WHOLE_OP
from bench.cost.worker import Worker, WorkerError
from support.gpu.report import THINNED
from support.tree import Tree

PROGRAMS = Path(__file__).parent / "programs"
START_UP_ROUNDS = 5
SIZE_CAP = "1MiB"
# A shorter loop could miss sampled timing's windows altogether.
SAMPLING_PERIOD_S = 1.0

Team = dict[str, list[Worker]]


@dataclass(frozen=True)
class Work:
    name: str
    loop: str
    rounds: int
    length_s: float
    arms: tuple[str, ...]
    sampled_length_s: float = SAMPLING_PERIOD_S
    unit_ns: float = 1e3


_ON_DEMAND = ("on-demand", AFTER_WINDOW)
_ALL = ("bare", "off", *_ON_DEMAND, "sampled", "default", "floor", "nsys")
_UNSAMPLED = ("bare", "off", "default", "floor", "nsys")
_TIMING = ("bare", "sampled", "default", "floor", "nsys")
_PAUSED = ("floor-paused", "floor-resumed")
_WHOLE = ("whole", "floor-whole", "floor-whole-device", "nsys-whole")
# Their targets are finer than the differences between processes, so these get many.
LAUNCH_WORKS = (
    Work("launch, us", "launches", 96, 0.025, _UNSAMPLED),
    Work("graph node, us", "graph", 48, 0.02, (*_UNSAMPLED, "floor-transfers")),
)
CUDA_WORKS = (
    Work("launch for a second, us", "launches", 8, 0.1, ("bare", "sampled")),
    # Most slices fall between windows, so their median shows what sampled timing costs there.
    Work("launch in 10 ms slices, us", "launches", 80, 0.01, (*_ALL, *_PAUSED), sampled_length_s=0.01),
    Work("launch from 8 threads, us", "threads", 12, 0.1, _UNSAMPLED),
    Work("node of a whole graph, us", "graph", 24, 0.03, ("bare", *_WHOLE)),
    Work("cudaMalloc and free of 16 MiB, us", "malloc", 100, 0.01, _UNSAMPLED),
    Work("cudaMalloc and free of 1 KiB, us", "small-malloc", 20, 0.01, _UNSAMPLED),
)
# A slice is long enough for the capped arms to write a checkpoint in it.
SERVER = Work("server, requests a second", "server", 6, 0.5, ("bare", "off", "off-capped", "capped"))
# Each has eight events and a range, so these fill 16 MiB.
SERVER_WARM_UP_REQUESTS = 300_000
PYTORCH_WORKS = (
    Work("eager op, us", "eager", 8, 0.1, (*_ALL, "profiler")),
    # One length for every arm: the GPU runs a third of a second 1% faster than a whole one.
    Work("training step, ms", "step", 6, SAMPLING_PERIOD_S, (*_TIMING, "profiler"), unit_ns=1e6),
)
_TENSORS = ("bare", "no-tensors", "off")
TENSOR_WORKS = tuple(
    Work(name, loop, 32, 0.04, (*_TENSORS, "snapshot"))
    for loop, name in (DEEP_OPS | {"whole": WHOLE_OP}).items()
)
TENSOR_STEP = Work("training step with tensors, ms", "step", 32, 0.25, _TENSORS, unit_ns=1e6)
COUNTED_STEP = Work("training step with counters, ms", "step", 16, 0.5, ("bare", "counters"), unit_ns=1e6)
JAX_STEP = Work("JAX training step, ms", "step", 32, 0.1, (*_TENSORS, "default"), unit_ns=1e6)
GENERATION = Work(
    "generated token, ms",
    "generate",
    16,
    0.15,
    ("bare", "off", *_ON_DEMAND, "default", "nsys"),
    unit_ns=1e6,
)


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

    def instructions(self) -> None:
        for name in ("bare", "off", "default", "floor", *_PAUSED):
            arm = self.arms[name]
            command = arm.command([self.tree.program("instructions")])
            lines = subprocess.check_output(command, env=arm.environment(), cwd=self.scratch, text=True)
            for work, library, count in map(str.split, lines.splitlines()):
                if work != "warm-up":
                    self.samples.add(f"instructions of {work} in {library}", name, int(count))

    def launches(self) -> None:
        with self._team([self.tree.program("loops")], LAUNCH_WORKS, processes=12) as team:
            _share_one_core(team)
            for work in LAUNCH_WORKS:
                self._measure(work, team)

    def loops(self) -> None:
        with self._team([self.tree.program("loops")], CUDA_WORKS, processes=4) as team:
            for work in CUDA_WORKS:
                self._measure(work, team)
            for name, workers in team.items():
                for turn, worker in enumerate(workers):
                    self.samples.add("host's peak, MiB", name, worker.memory_mib("VmHWM"), turn)

    def server(self) -> None:
        with self._team([self.tree.program("loops")], (SERVER,), processes=3) as team:
            capped = team["off-capped"] + team["capped"]
            with ThreadPoolExecutor(len(capped)) as threads:
                list(threads.map(self._serve_until_thinned, capped))
            for turn, name in interleaved(SERVER.arms, SERVER.rounds):
                process = turn % len(team[name])
                pace = team[name][process].run(SERVER.loop, SERVER.length_s)
                self.samples.add(SERVER.name, name, 1e9 / pace.each_ns, turn, process)
        # A tracer that gave up would look fast.
        for worker in team["off"] + capped:
            if worker.output():
                raise WorkerError(f"{worker.folder.name} said: {worker.output()}")

    def pytorch(self) -> None:
        script = PROGRAMS / "pytorch_loops.py"
        with self._team([sys.executable, script], PYTORCH_WORKS, processes=2) as team:
            for work in PYTORCH_WORKS:
                self._measure(work, team)

    def tensor_ops(self) -> None:
        self._measure_tensors("tensor_loops.py", TENSOR_WORKS, processes=4)

    def tensor_step(self) -> None:
        self._measure_tensors("pytorch_loops.py", (TENSOR_STEP,), processes=4)

    def jax_step(self) -> None:
        self._measure_tensors("jax_loop.py", (JAX_STEP,), processes=3, mismatch_bytes=None)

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
        script = PROGRAMS / "generation_loop.py"
        with self._team([sys.executable, script], (GENERATION,), processes=8) as team:
            _share_one_core(team)
            self._measure(GENERATION, team)

    def _measure_tensors(
        self, script: str, works: tuple[Work, ...], processes: int, mismatch_bytes: int | None = 0
    ) -> None:
        with self._team([sys.executable, PROGRAMS / script], works, processes) as team:
            _share_one_core(team)
            for work in works:
                self._measure(work, team)
        # A tracer that missed tensors would look fast, and so would one that could not be turned off.
        for name, expected in {"off": [(True, mismatch_bytes)], "no-tensors": [(False, None)]}.items():
            report = output_of(self.tree.cli, "report", team[name][0].recording(), "--format", "json")
            (device,) = json.loads(report)["processes"][0]["devices"]
            found = [(cache["seen_inside"], cache["mismatch_bytes"]) for cache in device["allocators"]]
            if found != expected:
                raise WorkerError(f"the allocators of {name} are {found} and not {expected}")

    def _serve_until_thinned(self, worker: Worker) -> None:
        requests = 0
        while requests < SERVER_WARM_UP_REQUESTS:
            requests += worker.run(SERVER.loop, 0.2).operations
        report_cost(self.tree, worker.recording(), "--format", "json", expected=THINNED)

    def _time_a_window(self, worker: Worker, loop: str) -> None:
        report = worker.folder / "window.out"
        command = [self.tree.cli, "capture", worker.recording(), "--seconds", "1", "--format", "json"]
        with subprocess.Popen([*command, "-o", report]) as capture:
            while capture.poll() is None:
                worker.run(loop, 0.1)
        # A window that timed nothing would leave no cost behind.
        if capture.returncode != 0:
            raise WorkerError(f"{worker.folder.name} timed no window")
        window = json.loads(report.read_text())["processes"][0]["timing"]["last_window"]
        if not window["kernels"]:
            raise WorkerError(f"the window of {worker.folder.name} has no kernels")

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
            for worker in team.get(AFTER_WINDOW, []):
                self._time_a_window(worker, works[0].loop)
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
            length_s = work.sampled_length_s if name == "sampled" else work.length_s
            pace = team[name][process].run(work.loop, length_s)
            self.samples.add(work.name, name, pace.each_ns / work.unit_ns, turn, process)
