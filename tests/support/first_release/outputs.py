"""Digests of what every verb prints about every file in tests/data.

When output changes on purpose, write the table again, from the folder tests:

    python3 -m support.first_release.outputs PROGRAM

With --into DIR it leaves the table alone and writes the outputs themselves, so that `diff -r` can compare
those of two programs.
"""

import argparse
import csv
import hashlib
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from support.archives import DATA, unpack

TABLE = DATA / "first-release" / "outputs.csv"
ARCHIVES = ("pytorch-job.tar.xz", "diff/recordings.tar.xz", "repro/h100.tar.xz")

_DOCUMENTS = {
    "": "",
    "-full": "--full",
    "-markdown": "--format markdown",
    "-json": "--format json",
    "-html": "--format html",
}
COMMANDS = {
    **{f"report{name}": f"report {{path}} {flags}" for name, flags in _DOCUMENTS.items()},
    **{f"diff{name}": f"diff {{before}} {{path}} {flags}" for name, flags in _DOCUMENTS.items()},
    **{name: f"export {{path}} --format {name}" for name in ("perfetto", "folded")},
    **{name: f"export {{path}} --format csv --table {name}" for name in ("launches", "memory", "ranges")},
    "repro": "repro --from {path}",
    "repro-html": "repro --from {path} --format html",
    "audit": "audit {path} --gpu H100",
}

_HEADER_BYTES = 16
_ALIGNMENT_BYTES = 8
_MODULE_RECORD = 5
_BUILD_ID = re.compile(rb"[0-9a-f]{16,}$")


def _match_no_binary(recording: Path) -> None:
    """Spoils each build id, so that no file on this machine can lend its symbols to a report."""
    data, at = bytearray(recording.read_bytes()), _HEADER_BYTES
    while at < len(data) and data[at] != 0:
        end = at + 4 + int.from_bytes(data[at + 1 : at + 4], "little")
        if data[at] == _MODULE_RECORD:
            build_id = _BUILD_ID.search(data, at, end)
            assert build_id, f"{recording} has a module with no build id, which any file of its name matches"
            data[build_id.start()] = ord("x")
        at = end + -end % _ALIGNMENT_BYTES
    recording.write_bytes(data)


def lay_out(folder: Path, names: list[str]) -> None:
    """Copies those of `names` that are files in tests/data, and unpacks each archive into a folder."""
    for name in names:
        if (DATA / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(DATA / name, folder / name)
    for archive in ARCHIVES:
        unpack(archive, folder / Path(archive).name.removesuffix(".tar.xz"))
    for recording in folder.rglob("*.gmt"):
        _match_no_binary(recording)


@cache
def _version(program: Path) -> bytes:
    return subprocess.check_output([program, "--version"]).split()[-1]


def outputs(program: Path, folder: Path, path: str, before: str) -> dict[str, bytes]:
    """Each command's status, standard error and standard output, without the program's version number."""
    found = {}
    for name, command in COMMANDS.items():
        done = subprocess.run(
            [program, *(word.format(path=path, before=before) for word in command.split())],
            cwd=folder,
            env={"TZ": "UTC", "CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            timeout=120,
        )
        whole = b"status %d\n== stderr\n%b== stdout\n%b" % (done.returncode, done.stderr, done.stdout)
        for form in (b"gpumemtrace %b", b'"gpumemtrace_version": "%b"'):
            whole = whole.replace(form % _version(program), form % b"VERSION")
        found[name] = whole
    return found


def digests(found: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(output).hexdigest()[:10] for name, output in found.items()}


def read_table() -> list[dict[str, str]]:
    with TABLE.open(newline="") as table:
        return list(csv.DictReader(table))


def _loose_files() -> list[str]:
    inputs = (".gmt", ".json", ".witnesses", ".tar.xz")
    later = (TABLE.parent, DATA / "format-2")
    paths = [path for path in DATA.rglob("*") if path.name.endswith(inputs) and path.parent not in later]
    return [str(path.relative_to(DATA)) for path in paths]


def _pairs(folder: Path) -> list[tuple[str, str]]:
    """Every file and folder, each with what `diff` compares it to: the one of its kind before it."""
    kinds: dict[tuple[Path, str], list[str]] = {}
    for path in sorted(folder.rglob("*")):
        # Of the folders at the top, only that of `repro` is one run. The rest would only repeat their parts.
        if path.is_file() or path.parent != folder or path.name == "h100":
            kinds.setdefault((path.parent, path.suffix), []).append(str(path.relative_to(folder)))
    return sorted((path, kind[at - 1]) for kind in kinds.values() for at, path in enumerate(kind))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("--into", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lay_out(folder, _loose_files())
        for path, before in _pairs(folder):
            found = outputs(arguments.program.resolve(), folder, path, before)
            rows.append({"path": path, "before": before, **digests(found)})
            if arguments.into:
                (arguments.into / path).mkdir(parents=True, exist_ok=True)
                for name, output in found.items():
                    (arguments.into / path / f"{name}.out").write_bytes(output)
    if not arguments.into:
        with TABLE.open("w", newline="") as table:
            writer = csv.DictWriter(table, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
