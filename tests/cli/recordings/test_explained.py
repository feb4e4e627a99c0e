"""Holders, remedies and fits of real programs on a GPU. The right values are what the programs printed."""

import json

import pytest

from cli.screen import MIB
from support.archives import unpack
from support.tensors import bytes_by


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = unpack("tensors/explained.tar.xz", tmp_path_factory.mktemp("explained"))
    return {path.stem: path for path in folder.glob("*.gmt")}


@pytest.fixture
def process_of(gpumemtrace, runs):
    def read(name):
        (process,) = json.loads(gpumemtrace("report", "--full", "--format=json", runs[name]).stdout)[
            "processes"
        ]
        (allocator,) = process["devices"][0]["allocators"]
        return process | {"allocator": allocator}

    return read


def savings(remedies):
    return {remedy["id"]: remedy["saving_bytes"] // MIB for remedy in remedies}


@pytest.mark.parametrize(
    ("name", "role", "sites"),
    [
        ("pretrained", "weights", {"pretrained.py:9": 637}),
        ("fsdp", "gradients", {"fsdp.py:13": 1024}),
        ("fsdp-gathered", "weights", {"fsdp.py:8": 1024, "fsdp.py:13": 512}),
        ("flax", "weights", {"flax_step.py:20": 256}),
        ("flax", "optimizer", {"flax_step.py:20": 512}),
        ("flax", "temporaries", {"flax_step.py:20": 5440}),
    ],
)
def test_roles_have_the_programs_sums_and_lines(process_of, name, role, sites):
    found = bytes_by(process_of(name)["allocator"]["ledger"], "site", role=role)
    assert {site: size / MIB for site, size in found.items()} == pytest.approx(sites, rel=0.02)


@pytest.mark.parametrize(
    ("name", "kind", "cause", "holder", "advice"),
    [
        ("evaluation", "out-of-memory", "growth", "all_preds.tensors", "append a copy on the host"),
        ("evaluation-retried", "out-of-memory", "growth", "all_preds.tensors", "append a copy on the host"),
        ("closure", "leak", None, "kept[*]", "Drop each"),
        ("flax", "idle-cache", None, "", "XLA_PYTHON_CLIENT_PREALLOCATE"),
        ("generation-capped", "out-of-memory", "growth", "['past_key_values']", "fewer tokens"),
        ("retry", "out-of-memory", "capped", "__traceback__", "after the except block"),
        ("lora-capped", "out-of-memory", "capped", "grad_fn", "smaller batch"),
        ("gradient-graph", "leak", None, "x.grad.grad_fn", "create_graph=True"),
        ("cupy-pool", "idle-cache", None, "", "free_all_blocks()"),
        ("graphs", "idle-cache", None, "", "graph_pool_handle()"),
    ],
)
def test_each_trouble_is_one_finding_with_its_holder(process_of, name, kind, cause, holder, advice):
    finding, *others = process_of(name)["findings"]
    assert [other["id"] for other in others] == (["repeated-setup"] if name == "generation-capped" else [])
    assert (finding["id"], finding["cause"]) == (kind, cause)
    assert holder in (finding["holder"] or "")
    assert advice in finding["advice"]


@pytest.mark.parametrize("name", ["evaluation", "generation-capped"])
def test_what_keeps_growing_is_not_offered_a_remedy_that_only_makes_room(gpumemtrace, runs, name):
    assert "expandable" not in gpumemtrace("report", runs[name]).stdout


def test_growth_that_ends_in_a_refusal_has_its_rate(process_of):
    (finding,) = process_of("evaluation-retried")["findings"]
    assert "Memory grew 86 times by 31.6 MiB." in finding["message"]


def test_a_kv_cache_that_ran_out_has_its_rate(process_of):
    assert (
        "The KV cache was growing by 8 MiB a step."
        in process_of("generation-capped")["findings"][0]["message"]
    )


def test_an_exception_is_said_to_hold_both_of_its_tensors(process_of):
    assert "b beside it holds 1,152 MiB: 2,304 MiB together." in process_of("retry")["findings"][0]["message"]


def test_a_tuple_of_weights_and_moments_holds_one_copy_of_each(process_of):
    ledger = process_of("jax-state")["allocator"]["ledger"]
    assert bytes_by(ledger, "role")["optimizer"] / MIB == pytest.approx(768, rel=0.02)
    # The allocator gives one of the six weights a block of twice its size.
    assert 1152 <= bytes_by(ledger, "holder")["jax_donate(): state[*][*]"] // MIB <= 1152 + 66


def test_the_joined_small_categories_come_last_even_if_their_sum_is_larger(gpumemtrace, runs):
    screen = gpumemtrace("report", runs["graphs"]).stdout
    assert screen.index("  context  ") < screen.index("  3 more categories  ")


def test_graphs_for_ever_new_shapes_are_one_finding_with_advice_on_shapes(process_of):
    (finding,) = process_of("graph-shapes")["findings"]
    assert (finding["id"], finding["subject"]) == ("repeated-setup", "capturing")
    assert "Pad the inputs to a few shapes" in finding["advice"]


def test_cudnns_attention_compiles_for_each_length_and_is_not_said_to_tune(process_of):
    _, finding = process_of("generation-capped")["findings"]
    assert (finding["id"], finding["subject"]) == ("repeated-setup", "compiling")
    assert finding["message"].startswith(
        "cuDNN compiles again in step after step at generate.py:14: 25 modules"
    )
    assert "enable_cudnn_sdp(False)" in finding["advice"]


def test_a_retry_dies_of_its_own_request_and_would_not_without_the_exception(process_of):
    (finding,) = process_of("retry")["findings"]
    assert finding["bytes"] == 576 * MIB
    assert [remedy["id"] for remedy in finding["remedies"] if remedy["fits"]] == ["release-holder"]
    assert savings(finding["remedies"])["release-holder"] == 576


@pytest.mark.parametrize(
    ("name", "remedy", "mib"),
    [
        ("graphs", "shared-graph-pool", 5196),
        ("foreach", "looped-optimizer", 640),
        ("jax-state", "donation", 986),
    ],
)
def test_a_remedy_saves_what_it_did_when_it_was_applied(process_of, name, remedy, mib):
    assert savings(process_of(name)["allocator"]["replay"]["remedies"])[remedy] == mib


def test_two_runs_of_trainer_with_lora_predict_the_third(gpumemtrace, runs):
    fit = json.loads(gpumemtrace("fit", "--format=json", "--at=3", runs["lora-1"], runs["lora-2"]).stdout)
    peaks = [fit["answer"][name] / MIB for name in ("peak_live_bytes", "peak_reserved_bytes")]
    assert peaks == pytest.approx([6009, 7532], rel=0.01)


def test_three_runs_give_the_largest_batch_under_a_cap_of_10_gib(gpumemtrace, runs):
    # The process holds 758 MiB outside the cache.
    words = "--format=json", "--memory=10998MiB", *(runs[f"lora-{batch}"] for batch in (1, 2, 3))
    assert json.loads(gpumemtrace("fit", *words).stdout)["largest"] == 5
