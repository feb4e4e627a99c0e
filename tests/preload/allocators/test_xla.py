"""XLA's allocator: JAX's real CUDA plugin over the fake driver, and TensorFlow's real allocator class."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from preload.tracing import CHILD
from support.tensors import bytes_by, site
from support.xla import FRACTION, GROWING, JAX_SCENES, OLD_FRACTION, figures_of

MIB = 1 << 20
TOOLS = Path(__file__).parents[3] / ".tools"
PROGRAMS = Path(__file__).parents[1] / "programs"


@pytest.fixture
def packages():
    if not (TOOLS / "xla" / "installed").exists():
        pytest.skip("scripts/test installs JAX and TensorFlow")
    return TOOLS / "xla"


@pytest.fixture
def jax(trace, tree, packages):
    if (nvcc := shutil.which("nvcc")) is None:
        pytest.skip("XLA needs the toolkit of an nvcc on PATH")
    flags = "--xla_gpu_autotune_level=0 --xla_gpu_enable_command_buffer= --xla_gpu_cuda_data_dir="

    def run(scene, **options):
        run = trace.command(
            *(TOOLS / "python-3.12" / "bin" / "python", PROGRAMS / "jax_without_gpu.py", JAX_SCENES, scene),
            PYTHONPATH=packages,
            PYTHONPYCACHEPREFIX=packages / "compiled",
            LD_LIBRARY_PATH=f"{tree.program('fakes/xla')}:{tree.program('fakes')}",
            GPUMEMTRACE_TIMING="off",  # No launch reaches the fake CUPTI.
            JAX_PLATFORMS="cuda",
            JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1,
            XLA_FLAGS=flags + str(Path(nvcc).resolve().parents[1]),
            **options,
        )
        said = [json.loads(line) for line in run.stdout.splitlines()]
        witnesses = [line["value"] for line in said if line["kind"] == "witness"]
        for device, stats in zip(run.process["devices"], witnesses, strict=True):
            (xla,) = device["allocators"]
            assert figures_of(xla).items() <= stats.items()
            assert xla["held_at_peak_bytes"] >= stats["peak_pool_bytes"]
        return run

    return run


def test_jax_gets_its_own_figures_its_lines_and_advice_on_preallocation(jax):
    run = jax("sums")
    (xla,) = run.device["allocators"]
    large = {place: size // MIB for place, size in bytes_by(xla["end_ledger"], "site").items() if size >= MIB}
    assert large == {site(JAX_SCENES, "# Step."): 32, site(JAX_SCENES, "# Batch."): 16}
    (finding,) = run.process["findings"]
    assert (finding["id"], finding["site"]) == ("idle-cache", site(JAX_SCENES, "# First weights."))
    assert "XLA_PYTHON_CLIENT_PREALLOCATE=false" in finding["advice"]
    assert f"or {FRACTION} to" in finding["advice"]


def test_without_preallocation_only_a_leak_is_left(jax):
    (finding,) = jax("leak", **GROWING).process["findings"]
    assert (finding["id"], finding["site"]) == ("leak", site(JAX_SCENES, "# Step."))
    assert finding["bytes"] >= 20 * 16 * MIB


def test_jaxs_arrays_have_holders_roles_and_shapes(jax):
    run = jax("owned", **GROWING)
    (xla,) = run.device["allocators"]
    roles = bytes_by(xla["ledger"], "role", "holder")
    assert roles["weights", "owned(): params['dense']"] == 16 * MIB
    assert roles["optimizer", "owned(): state[*][*]"] == 32 * MIB
    (finding,) = run.process["findings"]
    assert finding["holder"] == "owned(): seen[*]"
    assert "x float32[1024, 2048]" in finding["message"]


def test_a_few_late_steps_get_a_census_and_the_remedy_of_donation(jax):
    run = jax("late", **GROWING)
    (xla,) = run.device["allocators"]
    assert bytes_by(xla["ledger"], "role")["weights"] == 128 * MIB
    remedy = f"donate_argnums for the state that is replaced at {site(JAX_SCENES, '# Replaced.')}"
    assert f"{remedy} up to 128 MiB" in run.screen("--full")


def test_state_counts_once_though_a_census_meets_the_next_beside_it(jax):
    (xla,) = jax("awaited", **GROWING).device["allocators"]
    assert any("wait_for(): result" in holder["path"] for holder in xla["holders"])
    assert bytes_by(xla["ledger"], "role")["weights"] == 128 * MIB


def test_a_loop_that_keeps_only_its_losses_does_not_grow_by_its_state(jax):
    assert jax("losses", **GROWING).findings == []


def test_what_xlas_own_threads_allocate_has_the_python_line(jax):
    run = jax("spread", FAKE_GPUS=2, **GROWING)
    for device in run.process["devices"]:
        ledger = device["allocators"][0]["end_ledger"]
        (made,) = (
            line for line in ledger if line["site"] == site(JAX_SCENES, "# On each.") and line["bytes"] > MIB
        )
        assert made["stack"][0]["module"] == "xla_cuda_plugin.so"
        assert site(JAX_SCENES, "# Spread.") in bytes_by(ledger, "site")
    assert run.findings == []


@pytest.mark.parametrize("variable", [FRACTION, OLD_FRACTION])
def test_a_refusal_names_the_cap_and_the_variable_that_set_it(jax, variable):
    (finding,) = jax("hoard", status=1, **{variable: 0.05}).process["findings"]
    assert (finding["id"], finding["cause"], finding["bytes"]) == ("out-of-memory", "capped", 3072 * MIB)
    assert finding["site"] == site(JAX_SCENES, "# Too much.")
    assert "capped at 4,098 MiB" in finding["message"]
    assert finding["advice"].startswith(f"Raise {variable},")


def test_holes_that_no_larger_pool_would_join_are_not_a_cap(jax):
    (finding,) = jax("holes", status=1).process["findings"]
    assert (finding["cause"], finding["site"]) == ("fragmentation", site(JAX_SCENES, "# In no hole."))
    assert "capped" not in finding["message"]
    assert "FRACTION" not in finding["advice"]


def test_tensorflows_allocator_is_seen_into_and_those_of_the_host_are_left_out(trace, packages):
    program = PROGRAMS / "tensorflow_allocators.py"
    library = packages / "tensorflow" / "libtensorflow_framework.so.2"
    run = trace.command(sys.executable, "-B", program, library, PYTHONPATH=CHILD.parent)
    (allocator,) = run.device["allocators"]
    assert allocator["name"] == "tensorflow"
    assert list(figures_of(allocator).values()) == [*run.returned, 4096 * MIB]
    assert "TF_FORCE_GPU_ALLOW_GROWTH" in run.process["findings"][0]["advice"]


UNKNOWN_PLUGIN = """
extern "C" int cuMemAlloc_v2(unsigned long*, unsigned long);
namespace tsl {
struct AllocationAttributes;
struct BFCAllocator {
  virtual void* AllocateRaw(unsigned long, unsigned long, const AllocationAttributes&) { return nullptr; }
  virtual void DeallocateRaw(void*, int new_parameter) {}
  virtual unsigned long AllocatedSize(const void*) const { return 0; }
} allocator;
}
extern "C" [[gnu::visibility("default")]] void grow() { unsigned long at; cuMemAlloc_v2(&at, 1 << 30); }
"""


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["changed", "stripped"])
def test_a_plugin_that_is_not_as_expected_is_a_named_pool_and_the_report_says_why(
    trace, tree, tmp_path, flags
):
    def program(cuda):
        import ctypes
        import sys

        plugin = ctypes.CDLL(sys.argv[1])
        cuda.cuInit(0)
        plugin.grow()

    plugin = tmp_path / "xla_cuda_plugin.so"
    command = [
        "g++",
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        *flags,
        "-o",
        plugin,
        tree.program("fakes/libcuda.so.1"),
    ]
    subprocess.run([*command, "-xc++", "-"], input=UNKNOWN_PLUGIN, text=True, check=True)
    run = trace(program, plugin)
    (pool,) = run.device["allocators"]
    assert (pool["name"], pool["seen_inside"], pool["held_at_peak_bytes"]) == ("xla", False, 1024 * MIB)
    assert any("is stripped" in note for note in run.process["notes"])
