"""`gpumemtrace fit` on programs that use PyTorch's real allocator, or the driver."""

import json

import pytest

from preload.figures import GIB, MIB
from preload.real_allocator import PROGRAM
from preload.tracing import own_libstdcxx
from support.pytorches import find_pytorch
from support.tensors import pytorch_of


@pytest.fixture
def runs(allocator):
    return [allocator.record("train", length) for length in (2, 3, 4)]


def runs_in(allocator, length, limit_bytes, total_bytes, settings=None) -> bool:
    """Beside a neighbour that leaves that much."""
    return (
        allocator.untraced("train", length, settings, FAKE_NEIGHBOUR_BYTES=total_bytes - limit_bytes)
        is not None
    )


@pytest.mark.parametrize("limit_gib", [1, 3, 10, 40])
def test_the_largest_size_runs_and_the_next_does_not(allocator, runs, limit_gib):
    fit = allocator.predicted(*runs, "--memory", f"{limit_gib}GiB")
    room = limit_gib * GIB, runs[0].device["total_bytes"]
    assert (fit["varied"], fit["recorded"], fit["limit_bytes"]) == ("--size", [2, 3, 4], limit_gib * GIB)
    assert runs_in(allocator, fit["largest"], *room)
    assert not runs_in(allocator, fit["largest"] + 1, *room)
    assert [each["fits"] for each in fit["predictions"]] == [True] * (len(fit["predictions"]) - 1) + [False]


def test_far_beyond_the_runs_the_peaks_are_the_real_ones_and_the_ledger_sums_to_them(allocator, runs):
    fit = allocator.predicted(*runs, "--at", 100)
    assert allocator.untraced("train", 100).items() <= fit["answer"].items()
    assert sum(line["bytes"] for line in fit["ledger"]) == fit["answer"]["peak_bytes"]


def test_it_exits_with_1_if_what_was_asked_does_not_fit(allocator, runs):
    assert not allocator.predicted(*runs, "--memory", "1GiB", "--at", 100, status=1)["fits"]
    assert allocator.predicted(*runs, "--memory", "100MiB", status=1)["largest"] is None
    assert "the run does not fit" in allocator.fit(runs[0], "--memory", "600 mb", status=1).stdout
    assert "the run fits" in allocator.fit(runs[0], "--gpu", "l4").stdout


def test_repeats_are_one_run_whose_remedies_save_what_they_say(allocator):
    runs = [allocator.record("lengthening", 30) for _ in range(2)]
    fit = allocator.predicted(*runs, "--memory", "1GiB")
    assert (fit["varied"], fit["largest"]) == (None, None)
    (remedy,) = fit["remedies"]
    real = [
        allocator.untraced("lengthening", 30, each)["peak_reserved_bytes"]
        for each in (None, remedy["text"].split("=")[1])
    ]
    assert remedy["saving_bytes"] == real[0] - real[1]


def test_the_local_memory_pool_follows_the_card_and_the_rest_is_called_assumed(allocator, runs):
    fit = allocator.predicted(*runs, "--gpu", "NVIDIA L4")
    lines = {line["kind"]: line["bytes"] for line in fit["ledger"]}
    # 1,600 B for each of 58 x 1,536 threads, and a page for the rounding of the recorded pool.
    assert lines["local_memory"] == (136 + 2) * MIB
    assert fit["gpu"] == "L4"
    assert any(note.startswith("Assumed from the recorded") for note in fit["notes"])


def test_two_runs_say_that_they_cannot_show_a_square(allocator, runs):
    assert "cannot show a square" in allocator.fit(*runs[:2]).stdout
    assert "cannot show a square" not in allocator.fit(*runs).stdout


def test_runs_with_more_steps_at_smaller_sizes_align(allocator):
    runs = [allocator.record("longer", length) for length in (4, 5, 20)]
    assert (
        allocator.untraced("longer", 60).items() <= allocator.predicted(*runs, "--at", 60)["answer"].items()
    )


@pytest.mark.parametrize(
    ("scene", "sizes", "reason"),
    [
        ("deeper", (20, 30, 40), "the runs do not align"),
        ("erratic", (2, 3, 4), "100 MiB at 2, 400 MiB at 3, 410 MiB at 4"),
        ("jump", (2, 3, 4, 8), "follows no formula"),
        ("constant", (2, 3, 4), "no allocation grows with --size"),
    ],
)
def test_runs_that_contradict_a_fit_are_refused_with_the_reason(allocator, scene, sizes, reason):
    assert reason in allocator.fit(*(allocator.record(scene, size) for size in sizes), status=2).stderr


def test_commands_must_differ_in_one_whole_number(allocator):
    one = allocator.record("train", 2, "--cap", 5000)
    for other, reason in [
        (("train", 3, "--cap", 6000), "differ in several numbers"),
        (("train", 2, "--cap", 5000.5), "`5000.5`, which is no whole number"),
        (("train", 3), "differ in more than numbers"),
    ]:
        assert reason in allocator.fit(one, allocator.record(*other), status=2).stderr


def test_a_run_that_ran_out_shows_only_what_does_not_fit(allocator, runs):
    died = allocator.record("holes", 500, "--cap", 900, status=1)
    assert not allocator.predicted(died, "--memory", "1GiB", status=1)["fits"]
    assert not allocator.predicted(died, status=1)["fits"]
    assert "shows only that it needs" in allocator.fit(died, "--gpu", "L4", status=2).stderr


def test_the_programs_own_cap_is_the_limit_unless_the_question_names_another(allocator, runs):
    capped = [allocator.record("train", length, "--cap", 2000) for length in (2, 3, 4)]
    fit = allocator.predicted(*capped)
    assert fit["cap_bytes"] == pytorch_of(capped[0].device)["cap_bytes"] == pytest.approx(2000 * MIB, abs=1)
    allocator.record("train", fit["largest"], "--cap", 2000)
    allocator.record("train", fit["largest"] + 1, "--cap", 2000, status=1)
    assert "Under the program's cap of 2,000 MiB" in allocator.fit(*capped).stdout
    for question in "--gpu=L4", "--memory=10GiB":
        lifted = allocator.predicted(*capped, question)
        assert lifted["largest"] == allocator.predicted(*runs, question)["largest"] > fit["largest"]
        assert lifted["cap_bytes"] is None
        assert any("assumed to be lifted" in note for note in lifted["notes"])


def test_a_cap_in_the_settings_counts_until_a_call_overrides_it(allocator):
    def cap_of(*more):
        run = allocator.record("train", 2, *more, settings="per_process_memory_fraction:0.125")
        return pytorch_of(run.device)["cap_bytes"], run.device["total_bytes"]

    cap_bytes, total_bytes = cap_of()
    assert cap_bytes == total_bytes // 8
    assert cap_of("--cap", 2000)[0] == pytest.approx(2000 * MIB, abs=1)
    assert cap_of("--cap", total_bytes / MIB)[0] is None


def test_a_cap_outlives_the_recordings_first_events(allocator):
    run = allocator.record("lengthening", 9000, "--cap", 40_000, GPUMEMTRACE_MAX_SIZE="128KiB")
    assert "reached its size cap" in allocator.fit(run, status=2).stderr
    assert pytorch_of(run.device)["cap_bytes"] == pytest.approx(40_000 * MIB, abs=1)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("--gpu", "A100"), "say A100-40GB or A100-80GB"),
        (("--gpu", "P100"), "its usable memory is not known"),
        (("--memory", "12"), "it has no unit"),
        (("--at", "8"), "--at needs runs at two or more values"),
        (("--steps", "3"), "--vary"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(allocator, arguments, reason):
    assert reason in allocator.fit(allocator.record("train", 2), *arguments, status=2).stderr


def test_vary_makes_the_runs_and_shows_its_progress(allocator, runs, tmp_path):
    options = "--format=json", "--memory=3GiB"
    varied = allocator.fit(
        *options, "--vary=4,2,3", "--keep", tmp_path / "kept", "--", *allocator.command("train", "{}")
    )
    assert "[3/3] running with --size 4" in varied.stderr
    assert (
        varied.stdout
        == allocator.fit(*options, *runs).stdout
        == allocator.fit(*options, tmp_path / "kept").stdout
    )


def test_seconds_end_a_run_that_would_go_on_even_behind_a_shell(allocator, runs):
    script = " ".join(allocator.command("forever", "{}")) + "; true"
    fit = allocator.predicted("--memory=3GiB", "--vary=2,3,4", "--seconds=1", "--", "sh", "-c", script)
    assert fit["largest"] == allocator.predicted("--memory=3GiB", *runs)["largest"]


@pytest.mark.parametrize(
    ("values", "command", "reason"),
    [
        ("2,4", ["true"], "needs a command with {}"),
        ("2,2", ["true", "{}"], "two or more different values"),
        ("2,4", ["true", "{}"], "never initialised CUDA"),
        (
            "2,4",
            ["sh", "-c", "echo no data for {}; exit 3"],
            "the run at 2 failed with status 3: no data for 2",
        ),
    ],
)
def test_vary_says_why_it_has_no_runs(allocator, values, command, reason):
    assert reason in allocator.fit("--vary", values, "--", *command, status=2).stderr


def test_the_page_has_a_chart(allocator, runs, tmp_path):
    allocator.fit(*runs, "-o", tmp_path / "fit.html")
    assert "predicted peak, 4:" in (tmp_path / "fit.html").read_text()


def solver(cuda):
    import sys

    side = int(sys.argv[-1]) + 2
    fields = [cuda.allocate(8 * side**3) for _ in range(3)]
    cuda.cuMemFree_v2(cuda.allocate(side * side * 64))
    cuda.allocate(100 << 20)
    return len(fields)


def test_a_native_programs_buffers_are_fitted_too(trace, tree):
    def run(side):
        (folder := trace.folder / str(side)).mkdir()
        return type(trace)(tree, folder)(solver, "--grid", str(side))

    folders = [run(side).folder for side in (32, 64, 96)]
    fit = json.loads(
        trace.command(tree.cli, "fit", *folders, "--memory=20GiB", "--format=json", preload=[]).stdout
    )
    assert fit["answer"]["peak_bytes"] == run(fit["largest"]).device["peak_bytes"] <= 20 * GIB
    assert run(fit["largest"] + 1).device["peak_bytes"] > 20 * GIB


def test_steps_end_a_training_that_would_go_on(trace, tree, tmp_path):
    python = find_pytorch("new") or pytest.skip("no pytorch-new in .tools; scripts/test installs it")
    script = """import fake_cache, time, torch
fake_cache.start()
weights = torch.ones({}, 1024, requires_grad=True)
while True:
    weights.sin().sum().backward()
    time.sleep(0.01)"""
    ahead = ":".join(map(str, [*own_libstdcxx(python), tree.program("fakes/pytorch/libc10_cuda.so")]))
    command = "sh", "-c", f'LD_PRELOAD={ahead}:$LD_PRELOAD exec "$0" -B -c "$1"', python, script
    words = tree.cli, "fit", "--vary=2,4", "--steps=3", "--keep", tmp_path / "kept", "--", *command
    # The fake allocator is not the one that is modelled.
    run = trace.command(*words, preload=[], status=2, warns=".", PYTHONPATH=PROGRAM.parent)
    assert "does not reproduce this run" in run.stderr
    process = run.report_on(next((tmp_path / "kept" / "2").glob("*.gmt")))
    assert pytorch_of(process["devices"][0])["tensors"] > 3 * 4
