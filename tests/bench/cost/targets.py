"""What the tracer is meant to cost at most."""

import math
from collections.abc import Callable
from typing import NamedTuple

from bench.cost.samples import Estimate

EVENT_KINDS = {"pool": "pool event", "small": "event with a stack"}
DEEP_OPS = {
    "main": "a new tensor 30 frames deep, us",
    "thread": "a new tensor 30 frames deep on another thread, us",
    "grad": "a new tensor 30 frames deep with requires_grad, us",
}
WHOLE_OP = "op 30 frames deep, us"
THREAD_COUNTS = {"1 thread": 1} | {f"{count} threads": count for count in (2, 4, 8, 16)}


class Target(NamedTuple):
    work: str
    what: str
    arms: list[str]
    figure: Callable[..., float]  # Of the arms' medians, in order.
    limit: float | None  # None asks for an interval that includes zero or lies below it.

    def verdict(self, estimate: Estimate) -> str:
        if self.limit is None:
            return "met" if estimate.low <= 0 else "missed"
        verdict = "met" if estimate.value <= self.limit else "missed"
        return f"{verdict}, within noise" if estimate.low <= self.limit < estimate.high else verdict


def itself(value: float) -> float:
    return value


def difference(value: float, base: float) -> float:
    return value - base


def distance(value: float, base: float) -> float:
    return abs(value - base)


def ratio(value: float, base: float) -> float:
    return value / base


def percent_more(value: float, base: float) -> float:
    return 100 * (value / base - 1)


def percent_less(value: float, base: float) -> float:
    return -percent_more(value, base)


def added_share(value: float, rival: float, bare: float) -> float:
    return (value - bare) / (rival - bare) if rival > bare else math.inf


def _against_nsys(work: str, limit: float) -> Target:
    return Target(work, "added time over Nsight Systems'", ["default", "nsys", "bare"], added_share, limit)


def _slower(work: str, arm: str, limit: float | None) -> Target:
    return Target(work, f"`{arm}`, % slower than bare", [arm, "bare"], percent_more, limit)


def _above_floor(work: str, limit: float) -> Target:
    return Target(work, "above the floor", ["default", "floor"], difference, limit)


def _fewer_requests(arm: str) -> Target:
    return Target("server, requests a second", f"`{arm}`, % fewer than bare", [arm, "bare"], percent_less, 15)


def _ten_times_as_long(work: str) -> Target:
    return Target(work, "ten times as long over short", ["ten times as long", "short"], ratio, 1.5)


def _tensors_in_op(work: str, base: str) -> tuple[Target, Target]:
    def share(tensors: float, without: float, snapshot: float, bare: float) -> float:
        return added_share(bare + tensors - without, snapshot, bare)

    what = f"`off`, added to `{base}`"
    return (
        Target(work, what, ["off", base], difference, 0.5),
        Target(work, f"{what}, over what `snapshot` adds", ["off", base, "snapshot", "bare"], share, 0.15),
    )


_WITHOUT_TENSORS = ("no-tensors", "bare")

TARGETS = (
    _against_nsys("launch, us", 0.8),
    _against_nsys("launch, us", 0.65)._replace(what="the same, as a target for CUPTI 13.3 and later"),
    _above_floor("launch, us", 0.15),
    _above_floor("graph node, us", 0.05),
    _against_nsys("launch from 8 threads, us", 0.8),
    _above_floor("launch from 8 threads, us", 0.3),
    _against_nsys("eager op, us", 0.6),
    _slower("training step, ms", "default", 1.5),
    _slower("training step, ms", "sampled", 0.3),
    Target("graph node, us", "time over Nsight Systems'", ["default", "nsys"], ratio, 1.1),
    _slower("training step with counters, ms", "counters", 3),
    _against_nsys("generated token, ms", 0.6),
    _slower("generated token, ms", "on-demand", 5),
    _slower("generated token, ms", "after-window", 5),
    _slower("node of a whole graph, us", "whole", 2),
    Target("fake launch, ns", "`off`, added", ["off", "bare"], difference, 50),
    _slower("launch in 10 ms slices, us", "off", None),
    _slower("launch in 10 ms slices, us", "sampled", None),
    _slower("cudaMalloc and free of 16 MiB, us", "default", 5),
    _slower("cudaMalloc and free of 1 KiB, us", "default", 5),
    _against_nsys("short program, s", 0.25),
    Target("recording, B a launch", "", ["default"], itself, 16),
    Target("launches not timed", "past the size cap", ["capped"], itself, 0),
    Target("ledger's peak, MiB", "error past the size cap", ["capped", "default"], distance, 0),
    _above_floor("host's peak, MiB", 64),
    Target("report, s", "10 million launches", ["10 million"], itself, 2),
    Target("report, s", "100 million over 10 million", ["100 million", "10 million"], ratio, 10),
    Target("report's peak, MiB", "10 million launches", ["10 million"], itself, 256),
    Target("report's peak, MiB", "100 million over 10 million", ["100 million", "10 million"], ratio, 1.05),
    Target("1,024 ranks, s", "as written", ["as written"], itself, 10),
    Target("1,024 ranks' peak, MiB", "as written", ["as written"], itself, 1024),
    Target("1,024 ranks, s", "reports alone", ["reports alone"], itself, 10),
    Target("page, MB", "10 million launches", ["10 million"], itself, 5),
    Target("page opens, s", "10 million launches", ["10 million"], itself, 2),
    *(Target("pool event, ns added", count, [count], itself, 100) for count in THREAD_COUNTS),
    *(
        Target(f"{work}, ns added", f"{count} over 1", [count, "1 thread"], ratio, 1.25)
        for work in EVENT_KINDS.values()
        for count in list(THREAD_COUNTS)[1:]
    ),
    *(
        Target(f"{work}, B of file", count, [count], itself, 12)
        for work in EVENT_KINDS.values()
        for count in THREAD_COUNTS
    ),
    _ten_times_as_long("capped report, s"),
    _ten_times_as_long("capped report's peak, MiB"),
    Target("largest files over the cap", "short", ["short"], itself, 1.25),
    Target("largest files over the cap", "ten times as long", ["ten times as long"], itself, 1.25),
    Target("exit with too much to report, s", "added", ["off", "bare"], difference, 2),
    _fewer_requests("off"),
    _fewer_requests("off-capped"),
    *(target for work in DEEP_OPS.values() for target in _tensors_in_op(work, "no-tensors")),
    *_tensors_in_op(WHOLE_OP, "bare"),
    *(
        Target(
            "training step with tensors, ms",
            f"`off`, % slower than `{base}`",
            ["off", base],
            percent_more,
            0.3,
        )
        for base in _WITHOUT_TENSORS
    ),
    *(
        Target("JAX training step, ms", f"`{arm}`, % slower", [arm, "bare"], percent_more, 1)
        for arm in ("off", "default")
    ),
    *(
        Target(f"report on 10 million tensor events, {unit}", program, [program], itself, limit)
        for unit, limit in (("s", 3), ("MiB", 256))
        for program in ("C++", "PyTorch")
    ),
)
