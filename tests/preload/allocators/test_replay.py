"""The model of PyTorch's allocator against the real one, and what a replay says of a run."""

import json
import sys

import pytest

from preload.figures import MIB
from preload.real_allocator import PROGRAM
from support.tensors import pytorch_of

EXPANDABLE = "expandable_segments:True"
SETTINGS = [
    None,
    EXPANDABLE,
    "max_split_size_mb:64",
    "max_split_size_mb:32, max_non_split_rounding_mb:40",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:[4:2,16:8,>:4]",
    "large_segment_size_mb:40",
    f"{EXPANDABLE},roundup_power2_divisions:8",
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("settings", SETTINGS)
def test_the_model_gives_the_real_allocators_peaks_to_the_byte(allocator, settings, seed):
    run = allocator.record("anything", seed, settings=settings)
    assert json.loads(run.stdout).items() <= allocator.predicted(run)["answer"].items()


@pytest.mark.parametrize("settings", [None, EXPANDABLE])
def test_the_tracer_does_not_change_what_the_allocator_does(allocator, settings):
    run = allocator.record("anything", 7, settings=settings)
    assert json.loads(run.stdout) == allocator.untraced("anything", 7, settings)
    assert pytorch_of(run.device)["mismatch_bytes"] == 0


def test_another_allocator_is_not_taken_for_pytorchs(trace):
    program = "import fake_cache as c; c.start(); [c.new(size << 20) for size in (1, 3, 9, 30)]"
    run = trace.with_cache(sys.executable, "-B", "-c", program, PYTHONPATH=PROGRAM.parent)
    refusal = trace.command(trace.tree.cli, "fit", run.recording, preload=[], status=2, warns=".")
    assert "the model of PyTorch's allocator does not reproduce this run" in refusal.stderr


def test_a_thinned_recording_predicts_nothing(allocator):
    run = allocator.record("lengthening", 9000, "--cap", 40_000, GPUMEMTRACE_MAX_SIZE="128KiB")
    assert "reached its size cap" in allocator.fit(run, status=2).stderr


def saving_of(finding, remedy):
    (found,) = (each for each in finding["remedies"] if each["id"] == remedy)
    return found["saving_bytes"]


def test_expandable_segments_save_what_the_finding_says(allocator):
    run = allocator.record("lengthening", 60)
    (finding,) = run.process["findings"]
    real = json.loads(run.stdout)["peak_reserved_bytes"]
    real -= allocator.untraced("lengthening", 60, EXPANDABLE)["peak_reserved_bytes"]
    assert finding["id"] == "idle-cache"
    assert finding["saving_bytes"] == saving_of(finding, "expandable-segments") == real


def test_private_pools_are_not_free_and_one_shared_pool_saves_what_is_said(allocator):
    run = allocator.record("graphs", 0)
    pools = pytorch_of(run.device)["pools"]
    assert [pool["reserved_bytes"] // MIB for pool in pools] == [802, 602, 402, 402, 202]
    (finding,) = run.process["findings"]
    real = (
        json.loads(run.stdout)["peak_reserved_bytes"] - allocator.untraced("graphs", 1)["peak_reserved_bytes"]
    )
    assert finding["saving_bytes"] == saving_of(finding, "shared-graph-pool") == real
    assert finding["message"].startswith("5 private pools hold 2,410 MiB")
    assert "graph_pool_handle" in finding["advice"]
    assert "private pools 1,6" in run.screen()


def test_holes_are_the_cause_only_if_the_replay_gets_through_without_them(allocator):
    (finding,) = allocator.record("holes", 400, "--cap", 900, status=1).process["findings"]
    assert finding["cause"] == "fragmentation"
    assert [(remedy["id"], remedy["fits"]) for remedy in finding["remedies"]] == [
        ("expandable-segments", True)
    ]
    allocator.record("holes", 400, "--cap", 900, settings=EXPANDABLE)

    # The tensors alone would fit, but pages of 20 MiB stay around each.
    (finding,) = allocator.record("holes", 500, "--cap", 900, status=1).process["findings"]
    assert finding["cause"] == "capped"
    assert "expandable" not in finding["advice"]
    allocator.record("holes", 500, "--cap", 900, settings=EXPANDABLE, status=1)


def test_the_refusal_is_the_one_that_the_program_died_of(allocator):
    (finding,) = allocator.record("second_try", 800, "--cap", 1000, status=1).process["findings"]
    assert finding["bytes"] == 400 * MIB


def test_other_processes_go_unmentioned_under_a_cap(allocator):
    run = allocator.record("holes", 400, "--cap", 900, status=1, FAKE_NEIGHBOUR_BYTES=20_000 * MIB)
    assert "Other processes" not in run.process["findings"][0]["message"]


def test_releases_under_a_cap_are_retries_and_no_empty_cache(allocator):
    run = allocator.record("lengthening", 200, "--cap", 1000)
    assert "empty_cache" not in run.screen("--full")
    roomy = allocator.predicted(run, "--memory=70GiB")["answer"]["peak_reserved_bytes"]
    assert roomy == allocator.untraced("lengthening", 200)["peak_reserved_bytes"] > 10 * 1000 * MIB


def test_a_healthy_run_has_its_remedies_only_under_full(allocator):
    run = allocator.record("lengthening", 5)
    assert run.findings == []
    assert "predicted with" not in run.screen()
    assert EXPANDABLE in run.screen("--full")
