"""Findings about tensors, over the fake allocator and in real CPU builds of PyTorch."""

import re
import sys
from pathlib import Path

import pytest

from preload.allocators.test_pytorch import Scenes, at
from preload.figures import GIB, MIB, pick
from support.pytorches import PYTORCHES
from support.tensors import pytorch_of, site

PROGRAM = Path(__file__).parents[1] / "programs" / "tensor_troubles.py"


def run_case(trace, line, **options):
    return trace.with_cache(sys.executable, "-B", "-S", PROGRAM, *line.split(), **options)


def only_finding(process):
    (finding,) = process["findings"]
    return finding


@pytest.mark.parametrize(
    ("case", "kind", "times"),
    [
        ("leaks 6", "leak", 6),
        ("leaks 200", "leak", 200),
        ("leaks_inside_a_large_cache", "leak", 12),
        ("releases_at_the_end", "growth", 12),
    ],
)
def test_tensors_that_pile_up_are_one_finding_with_their_line_and_bytes(trace, case, kind, times):
    finding = only_finding(run_case(trace, case).process)
    assert pick([finding], "id", "site", "bytes") == [(kind, site(PROGRAM, "# Kept."), times * 16 * MIB)]
    assert f"{times} times by 16 MiB" in finding["message"]


@pytest.mark.parametrize(
    ("case", "kind", "line", "mib"),
    [("leaks_late", "leak", "# Late.", 200), ("concatenates", "growth", "# Concatenated.", 160)],
)
def test_a_late_leak_and_one_tensor_that_grows_are_found(trace, case, kind, line, mib):
    finding = only_finding(run_case(trace, case).process)
    assert pick([finding], "id", "site", "bytes") == [(kind, site(PROGRAM, line), mib * MIB)]


@pytest.mark.parametrize("steps", [10, 20, 100])
def test_the_state_and_scratch_of_the_last_step_are_no_part_of_a_leak(trace, steps):
    assert run_case(trace, f"replaces_its_state {steps} 1").findings == []


def test_a_leak_on_the_line_that_makes_the_state_has_its_own_bytes(trace):
    finding = only_finding(run_case(trace, "replaces_its_state 100 32768").process)
    assert (finding["id"], finding["site"]) == ("leak", site(PROGRAM, "# One call."))
    assert finding["bytes"] == pytest.approx(100 * 32 * MIB, rel=0.15)


def test_a_pile_is_found_however_fast_its_loop_is(trace, tree):
    # With this clock, the whole run takes less than a microsecond.
    preload = [tree.program("fakes/pytorch/libc10_cuda.so"), tree.library, tree.program("fakes/libclock.so")]
    run = trace.command(sys.executable, "-B", "-S", PROGRAM, "leaks", "12", preload=preload)
    assert run.findings == ["leak"]


@pytest.mark.parametrize(
    "case",
    [
        "leaks 4",
        "leaks_little",
        "slides 10 200",
        "slides 50 80",
        "preloads",
        "evaluates 1",
        "evaluates 3",
        "replays_after_set_up",
        "finds_a_size",
    ],
)
def test_what_is_bounded_small_or_recovered_from_is_no_finding(trace, case):
    assert run_case(trace, case).findings == []


def test_a_cache_far_above_its_tensors_peak_is_idle(trace):
    finding = only_finding(run_case(trace, "grows_its_shapes").process)
    idle = (sum(range(1, 17)) - 16) * 32 * MIB
    # An expandable segment takes 520 MiB for the last, in pages of 20.
    assert pick([finding], "id", "site", "bytes", "saving_bytes") == [
        ("idle-cache", site(PROGRAM, "# Ever larger."), idle, idle - 8 * MIB)
    ]
    assert "expandable_segments:True" in finding["advice"]


@pytest.mark.parametrize(
    ("case", "neighbour", "cause", "size", "says", "advises"),
    [
        (
            "asks_for_too_much",
            0,
            "too-large",
            40,
            f"51,200 MiB of tensors at {site(PROGRAM, '# The table.')}",
            "Ask for",
        ),
        ("asks_for_too_much", 25, "too-large", 40, site(PROGRAM, "# Too much."), "Ask for"),
        (
            "fragments",
            0,
            "fragmentation",
            6,
            "had 38,912 MiB free, but the largest hole was 512 MiB",
            "expandable",
        ),
        ("grows_the_local_memory_pool", 0, "held-outside", 40, "local memory", "--reclaim-local-memory"),
        (
            "leaves_its_cache_idle",
            0,
            "held-outside",
            30,
            "in PyTorch's cache",
            "empty_cache() frees 61,440 MiB",
        ),
        ("leaks_until_refused", 0, "growth", 4, "77,824 MiB of tensors piled up", "keeps them"),
        ("leaks_until_refused", 70, "other-process", 4, "held 71,680 MiB", "other processes"),
        ("fails_again_while_failing", 0, "too-large", 100, site(PROGRAM, "# The first."), "Ask for"),
    ],
)
def test_a_lack_of_memory_has_one_account(trace, case, neighbour, cause, size, says, advises):
    process = run_case(trace, case, status=1, FAKE_NEIGHBOUR_BYTES=neighbour * GIB).process
    (finding,) = [finding for finding in process["findings"] if finding["id"] != "local-memory"]
    assert pick([finding], "id", "cause", "bytes") == [("out-of-memory", cause, size * GIB)]
    assert says in finding["message"]
    assert advises in finding["advice"]
    assert ("other processes" in finding["message"].lower()) == (cause == "other-process")


def test_fragmentation_names_the_line_that_pins_the_segments(trace):
    finding = only_finding(run_case(trace, "fragments", status=1).process)
    assert re.search(
        f"pinned by 38,912 MiB .* at {site(PROGRAM, '# They pin the segments.')}", finding["message"]
    )


OLDER, NEWER, ON = "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "expandable_segments:True"


@pytest.mark.parametrize(
    ("settings", "advised"),
    [
        ({}, f"{OLDER}={ON}"),
        ({OLDER: "max_split_size_mb:64"}, f"{OLDER}=max_split_size_mb:64,{ON}"),
        ({NEWER: "max_split_size_mb:64"}, f"{NEWER}=max_split_size_mb:64,{ON}"),
        ({OLDER: "", NEWER: "max_split_size_mb:64"}, f"{OLDER}={ON}"),
        ({NEWER: "expandable_segments: False, backend:native"}, f"{NEWER}=backend:native,{ON}"),
        (
            {NEWER: "roundup_power2_divisions:[256:1,>:4]"},
            f"{NEWER}='roundup_power2_divisions:[256:1,>:4],{ON}'",
        ),
        ({NEWER: ON}, f"{OLDER}={ON} before the program starts"),
    ],
    ids=["none", "older", "newer", "shadowed", "turned-off", "needs-quotes", "was-ignored"],
)
@pytest.mark.parametrize(("case", "status"), [("fragments", 1), ("grows_its_shapes", 0)])
def test_advice_on_expandable_segments_keeps_the_settings_in_force(trace, case, status, settings, advised):
    finding = only_finding(run_case(trace, case, status=status, **settings).process)
    assert finding["advice"].startswith(f"Set {advised}, which ")


@pytest.mark.parametrize("case", ["leaks 20000", "leaks_until_refused"])
def test_a_size_cap_changes_no_finding(trace, tmp_path, case):
    def findings(**options):
        run = run_case(trace, case, status=1, **options)
        found = pick(run.process["findings"], "id", "cause", "site", "bytes", "message")
        run.recording.unlink()
        return found

    assert findings(GPUMEMTRACE_MAX_SIZE="64KiB") == findings() != []


TROUBLED = [
    "sums_losses",
    "keeps_validation_losses",
    "keeps_outputs",
    "sums_losses_of_one_input",
    "keeps_outputs_of_one_input",
]
HEALTHY = ["goes_forward_once", "loops_over_layers", "accumulates_gradients", "remembers_a_few_outputs"]


@pytest.fixture(scope="module", params=PYTORCHES)
def scenes(request, tree, tmp_path_factory) -> Scenes:
    return Scenes(tree, tmp_path_factory.mktemp(request.param), request.param, [*TROUBLED, *HEALTHY])


def test_a_running_sum_of_losses_keeps_a_graph(scenes):
    finding = only_finding(scenes.process("sums_losses"))
    assert (finding["id"], finding["site"]) == ("leak", at("# Joins the sum."))
    assert f"of activations at {at('# Saves its result.')}" in finding["message"]
    assert f"piled up at {at('# Joins the sum.')} (called from " in finding["message"]
    assert "Something keeps an autograd graph." in finding["message"]
    assert finding["bytes"] == pytest.approx(12 * 16 * MIB, rel=0.01)


def test_a_leak_in_every_third_step_has_its_bytes_for_each_step(scenes):
    growth = pytorch_of(scenes.process("keeps_validation_losses")["devices"][0])["growth"]
    assert pick([growth], "times", "steps", "keeps_graph") in ([(10, 28, True)], [(10, 30, True)])
    # The two steps before the first leak count only if they share its epoch.
    message = only_finding(scenes.process("keeps_validation_losses"))["message"]
    assert f"{10 * 8 / growth['steps']:.1f} MiB a step" in message


def test_kept_outputs_are_not_said_to_be_a_graph(scenes):
    finding = only_finding(scenes.process("keeps_outputs"))
    assert (finding["id"], finding["bytes"]) == ("leak", 12 * 8 * MIB)
    assert "cpu()" in finding["advice"]


@pytest.mark.parametrize("name", ["sums_losses_of_one_input", "keeps_outputs_of_one_input"])
def test_a_loop_needs_no_new_input_to_leak(scenes, name):
    finding = only_finding(scenes.process(name))
    assert "12 times by 8" in finding["message"]


@pytest.mark.parametrize("name", HEALTHY)
def test_activations_that_are_needed_or_bounded_are_no_leak(scenes, name):
    assert scenes.process(name)["findings"] == []
