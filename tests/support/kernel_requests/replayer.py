"""The traced process: makes the requests on standard input, and copies its recording after each step."""

import ctypes
import json
import shutil
import sys
from pathlib import Path

process = ctypes.CDLL(None)


def make(request):
    answer = bytearray.fromhex(request["argument"])
    buffers = {
        int(offset): ctypes.create_string_buffer(bytes.fromhex(data))
        for offset, data in request["pointed_to"].items()
    }
    for offset, buffer in buffers.items():
        answer[offset : offset + 8] = ctypes.addressof(buffer).to_bytes(8, sys.byteorder)
    answer = bytes(answer)
    argument = ctypes.create_string_buffer(len(answer))
    process.answer_next_request(answer, request["result"])
    result = process.ioctl(-1, ctypes.c_ulong(request["code"]), argument)
    assert (result, argument.raw) == (request["result"], answer), "the tracer altered an answer"


steps = json.load(sys.stdin)
assert process.cuInit(0) == 0
(recording,) = Path().glob("*.gmt")
for number, step in enumerate(steps):
    for each in step["requests"]:
        make(each)
    shutil.copyfile(recording, f"step-{number}.gmt")
