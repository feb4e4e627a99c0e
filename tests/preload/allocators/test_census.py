"""The census in the library: the paths that it finds, and that the program does not notice it."""

import json
from pathlib import Path

import pytest

from preload.stacks.test_python_frames import VERSIONS, python_home
from preload.tracing import Tracer
from support.censuses import Census, censuses_in
from support.pytorches import PYTORCHES, find_pytorch
from support.tensors import pytorch_of

PROGRAMS = Path(__file__).parents[1] / "programs"
KIB = 1024


class Scenes:
    def __init__(self, tree, folder, pytorch, *names, **options):
        python = find_pytorch(pytorch) or pytest.skip(
            f"no pytorch-{pytorch} in .tools; scripts/test installs it"
        )
        options |= {"GPUMEMTRACE_TIMING": "off", "OMP_NUM_THREADS": 1}
        options["PRINT_CENSUSES"] = tree.program("preload/print-censuses")
        self._run = Tracer(tree, folder).with_cache(
            python, "-B", PROGRAMS / "census_scenes.py", *names, **options
        )
        self.told = {told["scene"]: told for told in map(json.loads, self._run.stdout.splitlines())}

    def all(self, name: str) -> list[Census]:
        (recording,) = [path for path in self._run.recordings if f"-{self.told[name]['pid']}-" in path.name]
        return censuses_in(self._run.tree, recording)

    def __getitem__(self, name: str) -> Census:
        (census,) = [census for census in self.all(name) if census.reason == "refusal"]
        assert not census.problem
        return census


@pytest.fixture(scope="module", params=PYTORCHES)
def scenes(request, tree, tmp_path_factory) -> Scenes:
    names = (
        "trains",
        "shapes",
        "graphs",
        "wrappers",
        "caches",
        "runs_no_code",
        "unchecked",
        "neighbours",
        "bound",
    )
    return Scenes(tree, tmp_path_factory.mktemp(request.param), request.param, *names)


def test_weights_gradients_and_optimizer_state_go_by_their_owners(scenes):
    weights, biases = 3 * 64 * KIB, 3 * 512
    assert scenes["trains"].paths == {
        "model.shift": (4 * KIB, {"parameter"}),
        "model[*][*].weight": (weights, {"parameter"}),
        "model[*][*].bias": (biases, {"parameter"}),
        "model[*][*].weight.grad": (weights, {"gradient"}),
        "model[*][*].bias.grad": (biases, {"gradient"}),
        "optimizer.state[*]['momentum_buffer']": (weights + biases, {"optimizer"}),
    }


@pytest.mark.parametrize("name", ["trains", "shapes", "graphs", "wrappers", "caches"])
def test_every_live_byte_has_one_holder(scenes, name):
    assert scenes[name].held_bytes == scenes[name].live_bytes > 0


def test_a_holding_has_its_type_its_shape_and_the_bytes_that_it_views(scenes):
    found = {
        each.path: (each.dtype, each.shape, each.bytes, each.viewed_bytes)
        for each in scenes["shapes"].holdings
    }
    assert found.pop("kept[*]")[:2] == ("float32", [256])
    assert found == {
        "ragged[*]": ("bfloat16", [2, -1, 128], 3 * KIB, 3 * KIB),
        "wide": ("int64", [2, 2, 2, 2, 2, 2, 8], 4 * KIB, 4 * KIB),
        "corner": ("float32", [2], 64 * KIB, 8),
        "raw": ("", [], 8 * KIB, 8 * KIB),
    }


def test_a_census_of_several_records_loses_nothing(scenes):
    assert scenes["shapes"].bytes_at("kept[*]") == 3000 * KIB


def test_what_a_graph_saved_belongs_to_the_tensor_that_keeps_the_graph(scenes):
    saved = {path: size for path, (size, traits) in scenes["graphs"].paths.items() if "graph" in traits}
    assert saved == {
        "kept[*].grad_fn": 3 * 32 * KIB,
        "custom.grad_fn": 96 * KIB,
        "indexed.grad_fn": 8 * KIB,
        "columns.grad_fn": 4 * KIB,
    }


def test_a_graph_holds_nothing_of_the_graphs_whose_nodes_lie_beside_its_own(scenes):
    saved = {path: size for path, (size, traits) in scenes["neighbours"].paths.items() if "graph" in traits}
    assert saved == {"first[*].grad_fn": 16 * 4 * KIB, "kept[*][*].grad_fn": 16 * 16 * 4 * KIB}


def test_a_path_leads_through_a_bound_method_only_if_there_is_no_other(scenes):
    assert set(scenes["bound"].paths) == {"outer.wrapper.inner.weight", "kept[*].__self__.weight"}


def test_a_wrapper_holds_what_it_wraps_and_a_models_cache_is_no_weight(scenes):
    assert scenes["wrappers"].paths == {
        "model.sharded": (4 * KIB, {"parameter"}),
        "model.cache.keys": (8 * KIB, {"model-cache"}),
    }


def test_a_functions_cache_goes_by_the_function(scenes):
    assert scenes["caches"].paths == {"brightness": (12 * KIB, {"function-cache"})}


def test_it_recomputes_nothing_and_changes_no_lifetime(scenes):
    told = scenes.told["runs_no_code"]
    assert (told["calls"], told["is_garbage_alive"], told["is_same"]) == (1, True, True)
    assert scenes["runs_no_code"].bytes_with("garbage") == 8 * KIB


def test_a_pytorch_that_was_not_checked_gets_none_and_is_named_once(scenes):
    (census,) = scenes.all("unchecked")
    assert (census.problem, census.holdings) == ("it has not been checked with PyTorch 3.0.0", [])


@pytest.mark.parametrize("pytorch", PYTORCHES)
def test_threads_that_learn_and_fork_get_the_same_results_under_constant_censuses(tree, tmp_path, pytorch):
    def race(holders, count):
        (tmp_path / holders).mkdir()
        return Scenes(tree, tmp_path / holders, pytorch, "race", GPUMEMTRACE_HOLDERS=holders, CENSUSES=count)

    counted, left_alone = race("constantly", 64), race("off", 0)
    assert counted.told["race"]["digests"] == left_alone.told["race"]["digests"]
    assert {census.problem for census in counted.all("race")} == {""}
    assert left_alone.all("race") == []


def run_case(trace, version, *case, **options):
    bindings = trace.tree.program("preload/libtorch_python.so")
    python = python_home(version) / "bin" / "python3"
    return trace.with_cache(python, "-B", PROGRAMS / "census_pythons.py", bindings, *case, **options)


def refusals_of(run) -> list[Census]:
    return [census for census in censuses_in(run.tree, run.recording) if census.reason == "refusal"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", ["keepers", "keepers_with_gil"])
def test_each_kind_of_keeper_has_its_path(trace, version, case):
    (census,) = refusals_of(run_case(trace, version, case))
    assert {size // KIB: (path, *traits) for path, (size, traits) in census.paths.items()} == {
        1: ("plain.value",),
        2: ("opened.value",),
        3: ("slotted.value",),
        4: ("Registry.shared[*]",),
        5: ("record['logits']",),
        6: ("record[*]",),
        7: ("by_id[*]",),
        8: ("queue[*][*]",),
        9: ("hook.__closure__['value']",),
        10: ("stream -> produce(): pending",),
        11: ("memo", "function-cache"),
        12: ("errors[*].__traceback__ -> fail(): batch", "traceback"),
        13: ("chain.value.value",),
        14: ("trap['inside']",),
        15: ("größe",),
        16: ("zoo.state.pool[*]",),
        17: ("(unreachable Plain).value", "garbage"),
        18: ("(unnamed list)[*]",),
        19: ("wait(): own", "local"),
        20: ("keepers(): local", "local"),
        21: ("(the ValueError being handled).__traceback__ -> fail(): batch", "traceback"),
    }


def test_a_name_that_looks_like_a_key_is_masked_and_those_of_a_language_model_are_not(trace):
    (census,) = refusals_of(run_case(trace, "3.10", "secrets"))
    assert {size // KIB: path for path, (size, _) in census.paths.items()} == {
        1: "model.token_embedding.value",
        2: "model.key",
        3: "***",
        4: "next_token(): logits",
    }


@pytest.mark.parametrize("version", ["3.9", "3.14t"])
def test_a_python_that_was_not_checked_gets_none_and_says_so(trace, version):
    run = run_case(trace, version, "keepers")
    (census,) = censuses_in(run.tree, run.recording)
    assert census.problem == "it has not been checked with this version or build of Python"


def test_past_its_bounds_it_gives_up_and_says_so(trace):
    (census,) = refusals_of(run_case(trace, "3.12", "too_many"))
    assert census.holdings == []
    assert census.problem in (
        "the program has more than 10 million objects",
        "it would have paused the program for more than 2 s",
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_python_exits_with_its_own_status_while_censuses_wait_for_the_gil(trace, version):
    run = run_case(trace, version, "exits", status=7, GPUMEMTRACE_HOLDERS="constantly")
    assert run.stderr == ""
    assert refusals_of(run)[0].paths == {"kept": (KIB, set())}


def test_a_program_that_grows_gets_censuses_unasked(trace):
    run = run_case(trace, "3.12", "leaks", PRINT_CENSUSES=trace.tree.program("preload/print-censuses"))
    first, second, *_ = censuses_in(run.tree, run.recording)
    assert (first.reason, second.reason) == ("stride", "growth")
    assert 0 < first.bytes_at("kept[*]") < second.bytes_at("kept[*]")


def test_the_libraries_are_searched_unasked_if_much_has_no_other_holder(trace):
    run = run_case(
        trace, "3.12", "library_leaks", PRINT_CENSUSES=trace.tree.program("preload/print-censuses")
    )
    assert censuses_in(run.tree, run.recording)[0].paths == {"zoo.pool[*]": (200 * KIB * KIB, set())}


def test_capture_has_an_idle_process_take_one_now(trace):
    options = {"PRINT_CENSUSES": trace.tree.program("preload/print-censuses"), "GPUMEMTRACE_TIMING": "off"}
    run = run_case(trace, "3.12", "serves", trace.tree.cli, **options)
    (process,) = json.loads(run.stdout)["processes"]
    allocator = pytorch_of(process["devices"][0])
    assert allocator["census"]["reason"] == "asked"
    assert [(each["path"], each["bytes"]) for each in allocator["holders"]] == [("kept[*]", 2304 * KIB)]
    assert run.files == [run.recording]
