"""The program comes to no harm when its recording is cut, its exit is abrupt, or its device is reset."""

import subprocess
from pathlib import Path

import pytest

from support.gpu.report import MIB
from support.gpu.runner import plain_environment
from support.tree import Tree

EXITS = 6
EXIT_FROM_TIMER = 42


def test_a_program_outlives_the_truncation_of_its_recording(traced):
    program = traced("truncated").program
    assert program.results == {"tally": 20_000}
    assert program.stderr.read_text().count("was truncated while the program ran") == 1


def test_pytorch_outlives_a_truncation_and_faulthandler_gets_only_its_own_bus_error(traced):
    program = traced("pytorch-truncated").program
    assert program.results == {"total": sum(range(5000))}
    errors = program.stderr.read_text()
    assert errors.count("was truncated while the program ran") == 1
    assert errors.count("Fatal Python error: Bus error") == 1
    assert "in own_bus_error" in errors


def exit_statuses(tree: Tree, case: str, folder: Path, **variables: str) -> list[int]:
    """An exit that hangs shows as a death by SIGALRM."""
    command, environment = [tree.program("endurance"), case], plain_environment() | variables
    programs = [
        subprocess.Popen(command, env=environment, cwd=folder, stdin=subprocess.DEVNULL) for _ in range(EXITS)
    ]
    try:
        return [program.wait(60) for program in programs]
    finally:
        for program in programs:
            program.kill()


@pytest.mark.parametrize("case", ["timer-exit", "timer-exit-on-thread"])
def test_an_exit_from_a_signal_handler_inside_malloc_ends(tree, tmp_path, case):
    well = [EXIT_FROM_TIMER] * EXITS
    statuses = exit_statuses(tree, case, tmp_path, LD_PRELOAD=str(tree.library))
    assert len(list(tmp_path.glob("*.gmt"))) == EXITS
    if statuses != well and (untraced := exit_statuses(tree, case, tmp_path)) != well:
        pytest.skip(f"CUDA's own exit handlers do not bear it: {untraced} untraced, {statuses} traced")
    assert statuses == well


def test_every_launch_is_timed_across_twelve_resets(traced):
    run = traced("resets")
    (kernel,) = run.report().kernels("count")
    assert kernel["launches"] == kernel["timed_launches"] == run.program.launches["count"] == 1200


def test_a_reset_costs_the_host_under_2_mib_more_than_untraced(traced, bare):
    def growth_mib(run) -> float:
        """For each reset, once two have warmed everything up."""
        witnesses = run.program.witnesses
        assert witnesses["reset-2.resident_bytes"] > 0
        return (witnesses["reset-12.resident_bytes"] - witnesses["reset-2.resident_bytes"]) / 10 / MIB

    traced_mib, bare_mib = growth_mib(traced("resets")), growth_mib(bare("resets"))
    print(f"MiB a reset: {traced_mib:.2f} traced, {bare_mib:.2f} bare")
    assert traced_mib - bare_mib < 2
