"""CuPy programs that call gpumemtrace.watch_cupy(), and say what CuPy's pool counted."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import cupy
import protocol

import gpumemtrace

MIB = 1 << 20


def take(size):
    return cupy.empty(size, dtype=cupy.uint8)


def tell(moment):
    pool = cupy.get_default_memory_pool()
    protocol.witness(f"{moment}_used", pool.used_bytes())
    protocol.witness(f"{moment}_total", pool.total_bytes())


def arrays():
    kept = cupy.empty(96 * MIB - 100, dtype=cupy.uint8)  # kept
    passing = [cupy.empty(32 * MIB, dtype=cupy.uint8)]  # passing
    empty = take(0)
    tell("peak")
    with ThreadPoolExecutor(1) as other:
        other.submit(passing.clear).result()
        last = other.submit(take, MIB).result()
    tell("end")
    return kept, empty, last


def leak(cure=None):
    history = []
    for _ in range(200):
        batch = cupy.ones(MIB, dtype=cupy.float32)
        history.append(batch * 2)  # leaks
        if cure == "on-host":
            history[-1] = history[-1].get()
    return history


def healthy():
    for _ in range(200):
        batch = cupy.ones(MIB, dtype=cupy.float32)
        float((batch * 2).sum())


def refusal():
    kept = take(64 * MIB)
    return kept, cupy.empty(1 << 40, dtype=cupy.uint8)  # refused


def limited():
    cupy.get_default_memory_pool().set_limit(int(os.environ.get("ADVISED_AMOUNT", "512")) * MIB)
    kept = take(400 * MIB)
    return kept, take(200 * MIB + 100)


if __name__ == "__main__":
    protocol.witness("watching", gpumemtrace.watch_cupy())
    held = globals()[sys.argv[1]](*sys.argv[2:])
