"""Questions that the tests put to the JSON report of one process on one GPU."""

import json
from collections import Counter
from pathlib import Path

MIB = 1 << 20
# In the note on a recording that has thinned its history.
THINNED = "has dropped the single events"

_SCHEMA = json.loads((Path(__file__).parents[3] / "docs" / "schema.json").read_text())
CATEGORIES = frozenset(_SCHEMA["$defs"]["ledger_line"]["properties"]["category"]["enum"])


class _CategoryBytes(Counter):
    """A category that holds nothing has 0. A name that is no category is a mistake, in a test or a report."""

    def __missing__(self, name: str) -> int:
        if name not in CATEGORIES:
            raise KeyError(name)
        return 0


def by_category(ledger: list[dict]) -> Counter[str]:
    totals = _CategoryBytes()
    for line in ledger:
        totals[line["category"]] += line["bytes"]
    return totals


def mentions(entry: dict, kernel: str) -> bool:
    return kernel in (entry["kernel"] or "")


class Report:
    def __init__(self, text: str):
        (self.process,) = json.loads(text)["processes"]

    @property
    def device(self) -> dict:
        (device,) = self.process["devices"]
        return device

    @property
    def held(self) -> Counter[str]:
        """Bytes in each category when the recording ends."""
        return by_category(self.device["end_ledger"])

    @property
    def findings(self) -> set[str]:
        return {finding["id"] for finding in self.process["findings"]}

    @property
    def is_thinned(self) -> bool:
        return any(THINNED in note for note in self.process["notes"])

    def kernels(self, name: str) -> list[dict]:
        return [kernel for kernel in self.process["kernels"] if name in kernel["name"]]

    def resizes(self, kernel: str) -> list[dict]:
        return [resize for resize in self.device["local_memory"] if mentions(resize, kernel)]

    def ledger_text(self) -> str:
        """What is held at the end, for a failure's message."""
        totals = Counter()
        for line in self.device["end_ledger"]:
            totals[line["category"], line["call"]] += line["bytes"]
        return "".join(
            f"\n  {size / MIB:12.3f} MiB  {category}  {call}"
            for (category, call), size in totals.most_common()
        )
