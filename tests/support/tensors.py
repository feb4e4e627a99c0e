"""Questions that the tests put to an allocator in a JSON report."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from support.source_lines import line_ending

TOTALS = "end_live_bytes", "peak_live_bytes", "end_reserved_bytes", "peak_reserved_bytes"


def pytorch_of(device: dict) -> dict:
    (allocator,) = device["allocators"]
    assert (allocator["name"], allocator["seen_inside"]) == ("pytorch", True)
    return allocator


def totals(figures: dict) -> dict[str, int]:
    return {name: figures[name] for name in TOTALS}


def bytes_by(ledger: list[dict], *fields: str, **wanted) -> Counter:
    """Sums the lines that have the `wanted` values by one field, or by a tuple of several."""
    sums = Counter()
    for line in ledger:
        if all(line[name] == value for name, value in wanted.items()):
            key = tuple(line[name] for name in fields)
            sums[key if len(key) > 1 else key[0]] += line["bytes"]
    return sums


def site(source: Path, text: str) -> str:
    return f"{source.name}:{line_ending(source, text)}"


def values_of(name: str, report) -> Iterator[str]:
    """Every value that a member of this name has, at any depth."""
    if isinstance(report, dict):
        if report.get(name) is not None:
            yield report[name]
        report = list(report.values())
    if isinstance(report, list):
        for part in report:
            yield from values_of(name, part)


def without_times(allocator: dict) -> dict:
    """What two runs of one program have in common."""
    return {name: value for name, value in allocator.items() if name not in ("peak_ns", "timeline")}


def check_uneven_ranks(job: dict, folder: Path) -> None:
    """A job of gpu/programs/uneven_ranks.py, against the peaks that its ranks left in `folder`."""
    own = [int((folder / f"peak-{rank}").read_text()) for rank in range(job["ranks"])]
    assert [member["tensor_peak_bytes"] for member in job["members"]] == own
    (outlier,) = [each for each in job["outliers"] if each["measure"] == "tensor_peak_bytes"]
    assert (outlier["rank"], outlier["value"], outlier["reason"]) == (2, own[2], "activations")
