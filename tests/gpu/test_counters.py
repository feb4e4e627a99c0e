"""--counters against Nsight Compute."""

import csv
import json
import shutil
import subprocess

import pytest

GIB = 1 << 30
# Of 3,000 launches. One burst holds 90, and the pause after it depends on the host and on CUPTI.
LEAST_MEASURED = {"20us": 120, "200us": 2700}
METRICS = "dram__bytes_read.sum", "dram__bytes_write.sum", "sm__warps_active.avg.pct_of_peak_sustained_active"


@pytest.fixture(scope="module", params=LEAST_MEASURED)
def interval(request):
    return request.param


@pytest.fixture(scope="module")
def ours(tree, runner, interval):
    folder = runner.kept / f"counters-{interval}"
    shutil.rmtree(folder, ignore_errors=True)
    options = "--counters", "--counter-interval", interval, "-o", folder
    command = [tree.cli, "run", *options, "--", tree.program("counted"), "3000"]
    subprocess.run(command, capture_output=True, check=True, timeout=120)
    (process,) = json.loads(next(folder.glob("*.json")).read_text())["processes"]
    if "administrators" in (process["timing"]["counters_problem"] or ""):
        pytest.skip(process["timing"]["counters_problem"])
    assert process["timing"]["counters_problem"] is None
    return {kernel["name"].split("(")[0]: kernel["counters"] for kernel in process["kernels"]}


def test_a_copy_moves_its_size_and_sampling_goes_on(ours, interval):
    copy = ours["copy"]
    assert [copy["dram_read_bytes"], copy["dram_write_bytes"]] == pytest.approx([GIB, GIB], rel=0.05)
    assert 0.5 < copy["bandwidth_share"] < 1
    assert copy["launches"] >= LEAST_MEASURED[interval]


@pytest.fixture(scope="module")
def theirs(tree, runner):
    if shutil.which("ncu") is None:
        pytest.skip("Nsight Compute is not installed")
    options = "--csv", "--print-units", "base", "--clock-control", "none", "--metrics", ",".join(METRICS)
    done = subprocess.run(
        ["ncu", *options, tree.program("counted")], capture_output=True, text=True, check=True, timeout=120
    )
    (runner.kept / "counters-ncu.csv").write_text(done.stdout)
    return {
        (row["Kernel Name"].split("(")[0], row["Metric Name"]): float(row["Metric Value"].replace(",", ""))
        for row in csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"'))
    }


def test_bytes_and_occupancy_are_within_five_percent_of_nsight_computes(ours, theirs):
    read, written, occupancy = METRICS
    assert {
        ("copy", read): ours["copy"]["dram_read_bytes"],
        ("copy", written): ours["copy"]["dram_write_bytes"],
        ("copy", occupancy): ours["copy"]["achieved_occupancy"] * 100,
        ("spin", occupancy): ours["spin"]["achieved_occupancy"] * 100,
    } == pytest.approx(
        {key: value for key, value in theirs.items() if key[0] == "copy" or key[1] == occupancy}, rel=0.05
    )
