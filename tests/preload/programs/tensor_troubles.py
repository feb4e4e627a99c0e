"""What piles up in the fake allocator, what it refuses, and their healthy look-alikes."""

import ctypes
import sys
from collections import deque

import fake_cache as cache

MIB, GIB = 1 << 20, 1 << 30

cache.start()
cuda = ctypes.CDLL("libcuda.so.1")


def made(function, *arguments):
    handle = ctypes.c_void_p()
    return None if function(ctypes.byref(handle), *arguments) else handle


def kernel_of(image):
    return made(cuda.cuModuleGetFunction, made(cuda.cuModuleLoadData, image), image.split()[0])


KERNEL = kernel_of(b"add")


def launch(kernel=KERNEL):
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0


def need(address):
    """As an exception that nobody catches."""
    return address or sys.exit(1)


def work():
    scratch = need(cache.new(MIB))
    launch()
    cache.delete(scratch)


def window(most, steps, size=16 * MIB):
    kept = deque()
    for _ in range(steps):
        work()
        kept.append(need(cache.new(size)))  # Kept.
        if len(kept) > most:
            cache.delete(kept.popleft())
    return kept


def leaks(steps):
    window(steps, steps)


def slides(most, steps):
    window(most, steps)


def leaks_inside_a_large_cache():
    cache.delete(cache.new(8 * GIB))
    leaks(12)


def releases_at_the_end():
    for address in window(12, 12):
        cache.delete(address)
    launch()


def leaks_late():
    slides(1, 900)
    for _ in range(100):
        work()
        need(cache.new(2 * MIB))  # Late.


def replaces_its_state(steps, kept_kib):
    """As a compiled step does, one line makes the next state, its scratch and a result that is kept."""
    state = []
    for _ in range(steps):
        sizes = [64 * MIB] * 8 + [4 * GIB, kept_kib << 10]
        *results, scratch, _ = [need(cache.new(size)) for size in sizes]  # One call.
        for _ in range(30):
            launch()
        for address in (scratch, *state):
            cache.delete(address)
        state = results


def concatenates():
    whole = None
    for size in range(1, 41):
        work()
        larger = need(cache.new(size * 4 * MIB))  # Concatenated.
        launch()
        if whole:
            cache.delete(whole)
        whole = larger


def evaluates(epochs):
    for _ in range(epochs):
        for _ in range(20):
            work()
        outputs = window(40, 40)
        gathered = need(cache.new(40 * 16 * MIB))
        launch()
        for address in (*outputs, gathered):
            cache.delete(address)


def leaks_little():
    window(40, 40, MIB)


def preloads():
    leaks(12)
    for _ in range(100):
        work()


def replays_after_set_up():
    leaks(12)
    for _ in range(20_000):
        launch()


def leaks_until_refused():
    window(1000, 1000, 4 * GIB)


def works_then_leaks_until_refused():
    """It is refused once before its work too, so that a checkpoint has a refusal."""
    cache.new(100 * GIB)
    slides(8, 4000)
    leaks_until_refused()


def grows_its_shapes():
    for size in range(1, 17):
        cache.delete(cache.new(size * 32 * MIB))  # Ever larger.


def asks_for_too_much():
    cache.new(50 * GIB)  # The table.
    need(cache.new(40 * GIB))  # Too much.


def fragments():
    for whole in [cache.new(GIB) for _ in range(76)]:
        cache.delete(whole)
    halves = [cache.new(GIB // 2) for _ in range(152)]  # They pin the segments.
    for address in halves[::2]:
        cache.delete(address)
    need(cache.new(6 * GIB))


def grows_the_local_memory_pool():
    launch(kernel_of(b"deep frame=200000"))
    need(cache.new(40 * GIB))


def leaves_its_cache_idle():
    cache.new(GIB)
    cache.delete(cache.new(60 * GIB))
    need(made(cuda.cuMemAlloc_v2, ctypes.c_uint64(30 * GIB)))


def finds_a_size():
    size = 512 * GIB
    while not cache.new(size):
        size //= 2


def fails_again_while_failing():
    if not cache.new(100 * GIB):  # The first.
        cache.new(512)
        need(cache.new(200 * GIB))


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
