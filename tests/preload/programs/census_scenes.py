"""Ways to hold a tensor, in a real PyTorch on the CPU. Each scene is a forked child."""

# ruff: noqa: PLW0603 (globals are among the holders that a census must find)

import functools
import gc
import hashlib
import json
import os
import sys
import threading
import time
import weakref

import fake_cache
import torch
from own_censuses import count_censuses
from torch import nn
from torch.utils.checkpoint import checkpoint

KIB = 1024
told = {}
kept = []


def census():
    """A refusal is the one moment at which a program waits for its census."""
    assert fake_cache.new(1 << 50) == 0


def block(kib, **options):
    return torch.ones(kib * KIB // 4, **options)


def network():
    return nn.Sequential(*(nn.Sequential(nn.Linear(128, 128), nn.Tanh()) for _ in range(3)))


def learn(model, optimizer):
    optimizer.zero_grad(set_to_none=True)
    loss = model(torch.linspace(0, 1, 32 * 128).view(32, 128)).square().mean()
    loss.backward()
    optimizer.step()


def trains():
    global optimizer, model, parameter
    model = network()
    model.register_buffer("shift", block(4))
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    learn(model, optimizer)
    parameter = next(model.parameters())
    census()


def shapes():
    global ragged, wide, corner, raw
    ragged = [torch.ones(2, rows, 128, dtype=torch.bfloat16) for rows in (2, 4)]
    wide = torch.ones(2, 2, 2, 2, 2, 2, 8, dtype=torch.int64)
    corner = block(64)[256:258]
    raw = block(8).untyped_storage()
    kept.extend(block(1) for _ in range(3000))
    census()


class Doubles(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        ctx.save_for_backward(block(32))
        ctx.extra = block(64)
        return value * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


def graphs():
    global weight, latest, custom, indexed, columns, spent
    weight = block(16, requires_grad=True)
    for _ in range(3):
        latest = (weight * block(16)).tanh().sum()
        kept.append(latest)
    custom = Doubles.apply(weight).sum()
    indexed = weight[torch.zeros(1024, dtype=torch.int64)].sum()
    columns = weight.view(2, -1)[:, torch.zeros(512, dtype=torch.int64)].sum()
    spent = weight.tanh().sum()
    spent.backward()
    census()


def neighbours():
    """A convolution's node has several vectors, between whose buffers lie the nodes of other graphs."""
    global first, layers
    layers = nn.Sequential(*(nn.Conv2d(4, 4, 3, padding=1, bias=False) for _ in range(16)))
    litter = [torch.ones(1, requires_grad=True).expand(2, 2) for _ in range(3000)]
    kept.extend(layers(torch.ones(1, 4, 16, 16)).sum() for _ in range(8))
    del litter[::2]
    first = [layers(torch.ones(1, 4, 16, 16)).sum()]
    kept.extend(layers(torch.ones(1, 4, 16, 16)).sum() for _ in range(8))
    del litter
    kept[:] = [[[kept[:]]]]
    census()


def bound():
    global outer
    outer = nn.Module()
    outer.wrapper = nn.Module()
    outer.wrapper.inner = nn.Linear(32, 32, bias=False)
    outer.shortcut = outer.wrapper.inner.forward
    kept.append(nn.Linear(32, 64, bias=False).forward)
    census()


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape)

    def __init__(self, inner):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, *_arguments, **_options):
        raise NotImplementedError


class LayerKVCache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", block(8))


def wrappers():
    global model
    model = nn.Module()
    model.register_buffer("sharded", Wrapper(block(4)))
    model.cache = LayerKVCache()
    census()


@functools.lru_cache(maxsize=100)
def brightness(image):
    return image.mean().item()


def caches():
    for _ in range(3):
        brightness(block(4))
    census()


def runs_no_code():
    global weight, loss
    calls = []

    def forward(value):
        calls.append(1)
        return value.tanh().tanh()

    weight = block(4, requires_grad=True)
    loss = checkpoint(forward, weight, use_reentrant=False).sum()
    gc.disable()
    cycle = [block(8)]
    cycle.append(cycle)
    watched = weakref.ref(cycle[0])
    del cycle
    before = sys.getrefcount(weight), sys.getrefcount(loss), len(sys._current_frames())
    census()
    after = sys.getrefcount(weight), sys.getrefcount(loss), len(sys._current_frames())
    told.update(calls=len(calls), is_garbage_alive=watched() is not None, is_same=before == after)


def race():
    """Threads learn until there have been enough censuses. Each round must give the same weights."""
    digests, is_over = set(), threading.Event()

    def work():
        while not is_over.is_set():
            model = network()
            for each in model.parameters():
                nn.init.constant_(each, 0.01)
            optimizer = torch.optim.Adam(model.parameters())
            for _ in range(3):
                learn(model, optimizer)
            digests.add(
                hashlib.sha256(
                    str([each.flatten()[:8].tolist() for each in model.parameters()]).encode()
                ).hexdigest()
            )

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    while count_censuses() < int(os.environ["CENSUSES"]) or not digests:
        time.sleep(0.2)
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
    is_over.set()
    for thread in threads:
        thread.join()
    told["digests"] = sorted(digests)


def unchecked():
    torch.version.__version__ = "3.0.0"
    kept.append(block(1))
    census()
    census()


def main():
    torch.optim.SGD([block(0, requires_grad=True)], lr=0).step()
    gc.collect()
    gc.freeze()
    for name in sys.argv[1:]:
        if (child := os.fork()) == 0:
            fake_cache.start_in_place()
            globals()[name]()
            print(json.dumps({"scene": name, "pid": os.getpid(), **told}), flush=True)
            return
        assert os.waitpid(child, 0)[1] == 0, name


main()
