"""Roles and holders that no frame gives away. The programs all run once, side by side."""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from support.gpu.commands import PROGRAMS
from support.gpu.recorded import Recorder, script
from support.gpu.report import MIB
from support.tensors import bytes_by, site
from support.xla import GROWING

MODULES = {
    "loader": "torch",
    "sharded": "torch",
    "sleeping": "torch",
    "cupy_pool": "cupy",
    "jax_step": "optax",
}


@pytest.fixture(scope="module")
def job(tree, runner):
    """Gives its allocator, and what it printed."""
    recorder = Recorder(tree, runner.kept)

    def run(name):
        words = script("holder_jobs.py", name, tree.program("libsleeping-pool.so"))
        output = recorder.record(
            f"holders-{name}", words, GROWING | {"XLA_FLAGS": "--xla_gpu_autotune_level=0"}
        )
        return recorder.allocator(f"holders-{name}"), output

    with ThreadPoolExecutor(len(MODULES)) as pool:
        futures = {name: pool.submit(run, name) for name, module in MODULES.items() if find_spec(module)}
    return lambda name: futures[name].result() if name in futures else pytest.skip(f"no {MODULES[name]}")


def test_what_a_loaders_threads_make_is_weights(job):
    allocator, _ = job("loader")
    assert bytes_by(allocator["ledger"], "role")["weights"] == 256 * MIB


def test_fsdps_gradients_are_gradients_and_have_a_line_of_the_program(job):
    allocator, _ = job("sharded")
    gradients = bytes_by(allocator["ledger"], "site", role="gradients")
    assert list(gradients) == [site(PROGRAMS / "holder_jobs.py", "# Step.")]
    assert gradients.total() >= 256 * MIB


def test_a_pool_with_its_own_allocator_counts_once_and_not_while_it_sleeps(job):
    allocator, _ = job("sleeping")
    assert (allocator["peak_live_bytes"], allocator["end_live_bytes"]) == (600 * MIB, 532 * MIB)
    assert allocator["mismatch_bytes"] == 0


def test_cupys_pool_has_a_live_figure_and_is_found_idle(job):
    allocator, output = job("cupy_pool")
    # The last census may come at any step.
    step = MIB // 16
    assert allocator["census"]["live_bytes"] in range(64 * MIB + step, int(output) + step, step)
    (finding,) = allocator["findings"]
    assert finding["id"] == "idle-cache"
    assert "free_all_blocks()" in finding["advice"]


def test_what_jax_holds_is_apart_from_a_steps_scratch(job):
    allocator, output = job("jax_step")
    roles = bytes_by(allocator["ledger"], "role")
    assert roles["temporaries"] == pytest.approx(int(output), rel=0.02)
    assert [roles["weights"], roles["optimizer"]] == pytest.approx([64 * MIB, 128 * MIB], rel=0.02)
    assert {finding["id"] for finding in allocator["findings"]} <= {"idle-cache"}
