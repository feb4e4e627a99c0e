"""The measurements that need no GPU."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from bench.cost.arms import Arm, interleaved, traced
from bench.cost.many_ranks import write_job
from bench.cost.report_cost import report_cost
from bench.cost.samples import Samples
from support.tree import Tree

FAKE_ROUNDS = 21
REPORT_ROUNDS = 5
REPORT_LAUNCHES = {"10 million": 10_000_000, "100 million": 100_000_000}
JOB_RANKS = 1024
JOB_ROUNDS = 3
JOB_FILES = {"as written": (".gmt", ".json"), "reports alone": (".json",)}


def fake(tree: Tree, samples: Samples, scratch: Path) -> None:
    fakes = tree.program("fakes")
    arms = {"bare": Arm(), "off": traced(tree, timing="off")}
    for turn, name in interleaved(list(arms), FAKE_ROUNDS):
        environment = arms[name].environment() | {"LD_LIBRARY_PATH": str(fakes)}
        environment["LD_PRELOAD"] = f"{environment.get('LD_PRELOAD', '')} {fakes}/libkernel-driver.so"
        each_ns = subprocess.check_output([tree.program("fake-launches")], env=environment, cwd=scratch)
        samples.add("fake launch, ns", name, float(each_ns), turn)


def report(tree: Tree, samples: Samples, scratch: Path) -> None:
    for name, launches in REPORT_LAUNCHES.items():
        subprocess.run([tree.program("long-recording"), scratch / f"{name}.gmt", str(launches)], check=True)
    os.sync()  # Otherwise the disk is still being written during the first rounds.
    for turn, name in interleaved(list(REPORT_LAUNCHES), REPORT_ROUNDS):
        seconds, peak_mib, _ = report_cost(tree, scratch / f"{name}.gmt", expected="kernel_200")
        samples.add("report, s", name, seconds, turn)
        samples.add("report's peak, MiB", name, peak_mib, turn)


def ranks(tree: Tree, samples: Samples, scratch: Path) -> None:
    for name, suffixes in JOB_FILES.items():
        write_job(scratch / name, JOB_RANKS, suffixes)
    os.sync()
    for turn, name in interleaved(list(JOB_FILES), JOB_ROUNDS):
        seconds, peak_mib, _ = report_cost(tree, scratch / name, expected=f"{JOB_RANKS:,} ranks on")
        samples.add("1,024 ranks, s", name, seconds, turn)
        samples.add("1,024 ranks' peak, MiB", name, peak_mib, turn)


def page(tree: Tree, samples: Samples, scratch: Path) -> None:
    from playwright.sync_api import sync_playwright  # Only this part needs it.

    subprocess.run([tree.program("long-recording"), scratch / "10 million", "10000000"], check=True)
    write_job(scratch / "1,024 ranks", JOB_RANKS, (".gmt",))
    names = ["10 million", "1,024 ranks"]
    for name in names:
        subprocess.run([tree.cli, "report", scratch / name, "-o", scratch / f"{name}.html"], check=True)
        samples.add("page, MB", name, (scratch / f"{name}.html").stat().st_size / 1e6)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for turn, name in interleaved(names, REPORT_ROUNDS):
            with browser.new_page() as tab:
                start = time.perf_counter()
                tab.goto((scratch / f"{name}.html").as_uri())
                tab.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
                samples.add("page opens, s", name, time.perf_counter() - start, turn)
