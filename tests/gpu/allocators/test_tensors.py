"""The tensors inside PyTorch's allocator, against PyTorch's own figures.

The programs all run once, side by side, so spreading these tests over several workers only repeats that.
"""

import re
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.gpu.report import MIB
from support.gpu.side_by_side import Job, SideBySide
from support.tensors import bytes_by, pytorch_of, site, totals, values_of

PROGRAMS = Path(__file__).parents[1] / "programs"
MODELS, SCENES = PROGRAMS / "tensor_models.py", PROGRAMS / "tensor_scenes.py"
LIBTORCH = PROGRAMS / "tensor_libtorch.cpp"
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
ASYNC = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}


def script(path, argument, environment=(), status=0):
    alone = {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    return Job(lambda _: [sys.executable, "-B", str(path), argument], alone | dict(environment), status)


def both_ways(path, *names):
    return {
        name + suffix: script(path, name, setting)
        for name in names
        for suffix, setting in (("", {}), ("-expandable", EXPANDABLE))
    }


def build_on_libtorch(folder):
    torch = Path(find_spec("torch").origin).parent
    command = ["g++", "-std=c++20", "-g", "-O1", LIBTORCH, "-o", folder / "learn", f"-I{torch}/include"]
    command += [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib,--no-as-needed,--allow-shlib-undefined"]
    done = subprocess.run([*command, "-ltorch_cuda", "-ltorch_cpu", "-lc10"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [str(folder / "learn")]


TRAINED = both_ways(
    MODELS, "full", "lora", "checkpointed", "reentrant", "trainer", "convolutional", "generation", "compiled"
)
# Inductor's files are known by more than the folder in which it keeps them by default.
TRAINED["compiled-expandable"].environment["TORCHINDUCTOR_CACHE_DIR"] = "{folder}/generated"
NATIVE = {
    **TRAINED,
    **both_ways(SCENES, "graphs", "streams"),
    **{name: script(SCENES, name) for name in ("backward", "profiler", "errors")},
    "libtorch": Job(build_on_libtorch),
}
JOBS = {
    **NATIVE,
    "full-async": script(MODELS, "full-without-snapshot", ASYNC),
    "capped": script(SCENES, "capped", status=1),
}


@pytest.fixture(scope="module")
def runs(tree, runner, tmp_path_factory):
    for module in ("torch", "torchvision", "transformers", "peft", "accelerate", "triton"):
        if find_spec(module) is None:
            pytest.skip(f"{module} is not installed")
    return SideBySide(JOBS, tree, tmp_path_factory.mktemp("tensors"), runner.kept)


def allocator(run):
    return pytorch_of(run.report().device)


@pytest.mark.parametrize("job", NATIVE)
def test_live_peak_and_reserved_bytes_equal_pytorchs_own(runs, job):
    assert totals(allocator(runs[job])) == totals(runs[job].program.witnesses)
    assert allocator(runs[job])["mismatch_bytes"] == 0


@pytest.mark.parametrize("job", JOBS)
def test_the_tensors_ledgers_add_up(runs, job):
    cache = allocator(runs[job])
    assert bytes_by(cache["ledger"], "role").total() == cache["peak_live_bytes"] > 0
    assert bytes_by(cache["end_ledger"], "role").total() == cache["end_live_bytes"]


@pytest.mark.parametrize("job", NATIVE)
def test_the_blocks_that_are_marked_as_the_caches_are_what_it_has_reserved(runs, job):
    blocks = bytes_by(runs[job].report("end").device["end_ledger"], "allocator")
    assert blocks["pytorch"] == runs[job].program.witnesses["end_reserved_bytes"]


def test_the_devices_ledgers_still_equal_nvidia_smi(runs):
    reported = {
        str(runs[job].program.pid): runs[job].report("end").held.total() / MIB for job in sorted(runs.waited)
    }
    assert len(reported) > 1
    if {row.pid for row in runs.rows} == set(reported):
        assert reported == pytest.approx(dict(runs.rows), abs=0.999)
    else:  # In a container the pids are not ours.
        listed = sorted(row.used_mib for row in runs.rows)
        assert sorted(reported.values()) == pytest.approx(listed, abs=0.999)


@pytest.mark.parametrize("job", [*TRAINED, "full-async"])
def test_weights_gradients_and_optimizer_state_are_within_two_percent_of_the_programs_sums(runs, job):
    roles = bytes_by(allocator(runs[job])["end_ledger"], "role")
    # A tensor keeps up to 1 MiB that is left of its block, which is several percent of so small a net.
    as_blocks = "_blocks" if job == "convolutional" else ""
    sums = {
        role: runs[job].program.witnesses[role + as_blocks] for role in ("weights", "gradients", "optimizer")
    }
    assert {role: roles[role] for role in sums} == pytest.approx(sums, rel=0.02)


@pytest.mark.parametrize("job", ["full", "full-expandable", "full-async"])
def test_each_role_of_a_training_loop_has_its_line(runs, job):
    cache = allocator(runs[job])

    def sites(ledger, role):
        return set(bytes_by(cache[ledger], "site", role=role))

    assert sites("end_ledger", "weights") == {site(MODELS, "# The transformer's weights.")}
    assert sites("end_ledger", "gradients") == {site(MODELS, "loss.backward()")}
    assert sites("end_ledger", "optimizer") == {site(MODELS, "optimizer.step()")}
    assert sites("ledger", "activations") == {site(MODELS, "labels=tokens).loss")}
    assert (cache["peak_step"], cache["peak_phase"]) == (2, "backward")


@pytest.mark.parametrize("job", ["full", "full-expandable"])
def test_the_largest_lines_agree_with_pytorchs_snapshot(runs, job):
    ledger = allocator(runs[job])["ledger"]
    forward = site(MODELS, "labels=tokens).loss")
    sites, inner_sites = Counter(), Counter()
    for own, inner, size in runs[job].program.witnesses["snapshot"]:
        sites[own or site(MODELS, "loss.backward()")] += size
        if own == forward:
            inner_sites[inner] += size
    ours = Counter()
    for inner, size in bytes_by(ledger, "inner_site", site=forward).items():
        ours[inner and inner.split()[0]] += size

    assert dict(bytes_by(ledger, "site").most_common(4)) == pytest.approx(
        dict(sites.most_common(4)), rel=0.02
    )
    largest = dict(inner_sites.most_common(6))
    assert len(largest) == 6
    assert {inner: ours[inner] for inner in largest} == pytest.approx(largest, rel=0.02)


def test_checkpointing_shows_as_fewer_activations(runs):
    def activations(job):
        return bytes_by(allocator(runs[job])["ledger"], "role")["activations"]

    assert max(activations("checkpointed"), activations("reentrant")) < activations("lora")


def test_under_trainer_the_inner_sites_tell_the_lines_apart(runs):
    lines = bytes_by(allocator(runs["trainer"])["ledger"], "site", "inner_site", role="activations")
    assert {own for own, _ in lines} == {site(MODELS, "job.train()")}
    assert {"LlamaMLP.forward", "LlamaRMSNorm.forward"} <= {inner.split()[-1] for _, inner in lines}


def test_generation_has_no_step_and_nothing_of_training(runs):
    cache = allocator(runs["generation"])
    assert cache["peak_step"] is None
    assert not {"gradients", "optimizer"} & set(bytes_by(cache["ledger"], "role"))


@pytest.mark.parametrize("job", [job for job in JOBS if job != "libtorch"])
def test_every_tensor_and_block_of_the_cache_has_a_line_of_the_script(runs, job):
    device = runs[job].report().device
    cache = pytorch_of(device)
    blocks = [line for line in device["ledger"] if line["allocator"] and line["bytes"]]
    assert blocks
    files = {
        str(line["site"]).partition(":")[0] for line in [*cache["ledger"], *cache["end_ledger"], *blocks]
    }
    assert files <= {MODELS.name, SCENES.name, "tensor_figures.py"}


@pytest.mark.parametrize("job", JOBS)
def test_no_site_is_inside_the_allocator_or_in_a_generated_file(runs, job):
    process = runs[job].report().process
    sites = {value for name in ("site", "inner_site", "forward_site") for value in values_of(name, process)}
    assert sites
    # Inductor names a file by its hash.
    assert not [name for name in sites if re.search(r"alloc_block|mallocAsync|\bc[a-z2-7]{51}\.py", name)]


def test_the_async_backend_is_no_reason_for_a_finding(runs):
    assert runs["full-async"].report().findings == set()


def test_backwards_tensors_have_the_callers_line_and_range_the_node_and_the_forward_line(runs):
    fields = "site", "range", "node", "forward_site"
    caller = site(SCENES, "# In a range."), "learn"
    assert bytes_by(allocator(runs["backward"])["end_ledger"], *fields, role="gradients") == {
        (*caller, "MmBackward0", site(SCENES, "rows @ weight")): 256 * MIB,
        (*caller, "SliceBackward0", site(SCENES, "table[:64]")): 32 * MIB,
    }


def test_backwards_blocks_have_them_too(runs):
    blocks = runs["backward"].report().device["ledger"]
    largest = bytes_by(blocks, "site", "range", "node", "forward_site", bytes=256 * MIB, allocator="pytorch")
    assert set(largest) == {
        (site(SCENES, '1e-4, device="cuda", requires_grad=True)'), None, None, None),
        (site(SCENES, "# In a range."), "learn", "MmBackward0", site(SCENES, "rows @ weight")),
    }


def test_backwards_launches_have_the_callers_line_and_range(runs):
    (kernel,) = runs["backward"].report().kernels("tanh_backward")
    assert kernel["site"] == site(SCENES, "# In a range.")
    assert [variant["range"] for variant in kernel["variants"]] == ["learn"]


@pytest.mark.parametrize("job", ["graphs", "graphs-expandable"])
def test_tensors_in_a_graphs_pool_have_the_lines_of_their_capture(runs, job):
    assert runs[job].program.results == {"largest": 3}
    lines = bytes_by(allocator(runs[job])["end_ledger"], "site")
    assert lines[site(SCENES, "(values + values).relu()")] == 16 * MIB
    assert lines[site(SCENES, "doubled + 1])")] == 32 * MIB


@pytest.mark.parametrize("job", ["streams", "streams-expandable"])
def test_tensors_of_other_threads_and_streams_have_their_lines(runs, job):
    lines = bytes_by(allocator(runs[job])["end_ledger"], "site")
    assert lines[site(SCENES, "handed_over @ shared")] == 4 * MIB
    assert lines[site(SCENES, "shared + 1")] == 0


@pytest.mark.parametrize("job", ["streams", "streams-expandable"])
def test_the_workspaces_are_what_cublas_gives_back_when_told_to(runs, job):
    roles = bytes_by(allocator(runs[job])["ledger"], "role")
    assert roles["workspaces"] == runs[job].program.witnesses["workspaces"] > 0


def test_pytorchs_profiler_sees_the_same_allocation(runs):
    assert runs["profiler"].program.results == {"profiled_bytes": [48 * MIB]}
    assert bytes_by(allocator(runs["profiler"])["ledger"], "site")[site(SCENES, "(48 * MIB))")] == 48 * MIB


def test_exceptions_reach_the_program_unharmed(runs):
    out_of_memory = ["OutOfMemoryError", "CUDA out of memory."]
    results = runs["errors"].program.results
    assert results["plain"] == results["memory_in_node"] == out_of_memory
    assert results["python_in_node"][0] == "ZeroDivisionError"
    assert results["native_in_node"] == ["RuntimeError", "one of the variables"]


def test_an_exception_leaves_no_node_behind(runs):
    lines = bytes_by(allocator(runs["errors"])["end_ledger"], "role", "site", "node", "forward_site")
    assert lines["other", site(SCENES, "(6 * MIB))"), None, None] == 6 * MIB
    gradient = (
        "gradients",
        site(SCENES, "waves.sum().backward()"),
        "SinBackward0",
        site(SCENES, "weight.sin()"),
    )
    assert lines[gradient] == 4 * MIB


def test_an_uncaught_out_of_memory_error_ends_the_program_as_usual(runs):
    run = runs["capped"]
    assert (
        "OutOfMemoryError: CUDA out of memory. Tried to allocate 100.00 MiB" in run.program.stderr.read_text()
    )
    assert run.report().process["complete"]
    assert totals(allocator(run)) == totals(run.program.witnesses)


def test_a_cap_that_is_set_before_the_first_tensor_is_known(runs):
    assert allocator(runs["capped"])["cap_bytes"] == pytest.approx(256 * MIB, abs=1)
    assert allocator(runs["backward"])["cap_bytes"] is None


def test_a_program_on_libtorch_has_its_own_lines(runs):
    assert runs["libtorch"].program.results == {"first": 2}
    ledger = allocator(runs["libtorch"])["end_ledger"]
    assert bytes_by(ledger, "site")[site(LIBTORCH, "{4096, 4096}, on_gpu);")] == 64 * MIB
    assert bytes_by(ledger, "site", "node", role="gradients") == {
        (site(LIBTORCH, "backward();"), "MmBackward0"): 64 * MIB
    }
