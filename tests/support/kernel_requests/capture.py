"""A capture is a list of steps: a checkpoint, the requests that led to it, and what a witness saw there."""

import json
import lzma
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from support.gpu.program import Program

_LIMIT_S = 60
# Longer than any number that a request holds could be by chance.
_TEXT = re.compile(rb"[ -~]{8,}")


def _without_text(hex_bytes: str) -> str:
    """What lies behind a short structure is the process's own memory, and could be a path or a name."""
    return _TEXT.sub(lambda text: bytes(len(text[0])), bytes.fromhex(hex_bytes)).hex()


def _request(line: str) -> dict:
    code, result, argument, *pointers = line.split()
    pointed_to = (pointer.split(":") for pointer in pointers)
    return {
        "code": int(code),
        "result": int(result),
        "argument": _without_text(argument),
        "pointed_to": {offset: _without_text(data) for offset, data in pointed_to},
    }


def capture(
    command: list[str], environment: dict[str, str], folder: Path, held_mib: Callable[[int, str], int]
) -> list[dict]:
    """`environment` must preload libcapture-requests.so. `held_mib(pid, checkpoint)` asks the witness."""
    log = folder / "requests.log"
    log.write_text("")
    program = Program(command, environment | {"REQUEST_LOG": str(log)}, folder, folder / "program")
    steps = []
    with closing(program.checkpoints(_LIMIT_S)) as checkpoints, log.open() as lines:
        for checkpoint in checkpoints:
            witness = held_mib(program.pid, checkpoint)
            requests = [_request(line) for line in lines.readlines()]
            steps.append({"checkpoint": checkpoint, "requests": requests, "held_mib": witness})
    assert program.status == 0, program.stderr.read_text()
    return steps


def save(path: Path, captures: dict) -> None:
    path.write_bytes(lzma.compress(json.dumps(captures).encode()))


def load(path: Path) -> dict:
    return json.loads(lzma.decompress(path.read_bytes()))
