"""A job of any size, from the real ranks in tests/data."""

import json
import struct
from pathlib import Path

from support.archives import unpack

FILE_HEADER_BYTES = 16


def _number(value: int) -> bytes:
    low = value & 0x7F
    return bytes([low]) if value == low else bytes([low | 0x80]) + _number(value >> 7)


def _as_rank(recording: bytes, process: dict, rank: int, ranks: int) -> bytes:
    """Rewrites the id, rank and size in the first record, which docs/recording-format.md describes."""
    (tag,) = struct.unpack_from("<I", recording, FILE_HEADER_BYTES)
    start, size = FILE_HEADER_BYTES + 4, tag >> 8
    payload = recording[start : start + size - 1] + _number(ranks)
    payload = payload.replace(process["recording_id"].encode(), _id_of(process, rank).encode())
    at = payload.index(
        _number(process["pid"]), payload.index(process["host"].encode(), len(process["run"]) * 2)
    )
    for _ in ("pid", "parent_pid", "has a rank"):
        at += next(i for i, byte in enumerate(payload[at:]) if byte < 0x80) + 1
    payload = payload[:at] + _number(rank) + payload[at + 1 :]
    record = struct.pack("<I", len(payload) << 8 | tag & 0xFF) + payload
    rest = recording[FILE_HEADER_BYTES + (4 + size + 7) // 8 * 8 :]
    return recording[:FILE_HEADER_BYTES] + record + bytes(-len(record) % 8) + rest


def _id_of(process: dict, rank: int) -> str:
    return f"{rank:0{len(process['recording_id'])}x}"


def write_job(folder: Path, ranks: int, suffixes: tuple[str, ...]) -> None:
    real = []
    for path in sorted(unpack("pytorch-job.tar.xz", folder.with_name("real")).rglob("gpumemtrace-*.json")):
        (process,) = json.loads(text := path.read_text())["processes"]
        if process["rank"] is not None:
            real.append((process, text, path.with_suffix(".gmt").read_bytes()))
    folder.mkdir()
    for rank in range(ranks):
        process, text, recording = real[rank % len(real)]
        if ".gmt" in suffixes:
            (folder / f"{rank}.gmt").write_bytes(_as_rank(recording, process, rank, ranks))
        if ".json" in suffixes:
            text = text.replace(process["recording_id"], _id_of(process, rank), 1)
            text = text.replace(f'"rank": {process["rank"]}', f'"rank": {rank}', 1)
            (folder / f"{rank}.json").write_text(
                text.replace(f'"ranks": {process["ranks"]}', f'"ranks": {ranks}', 1)
            )
