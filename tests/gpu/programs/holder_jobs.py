"""Jobs whose roles and holders their frames do not give away."""

import ctypes
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

MIB = 1 << 20


def linger():
    """Long enough for a census of the state."""
    time.sleep(1.5)


def loader():
    import torch

    def load():
        return torch.nn.Parameter(torch.zeros(4096, 4096).to("cuda"))

    with ThreadPoolExecutor(2) as pool:
        model = torch.nn.ParameterList(pool.map(lambda _: load(), range(4)))
    linger()
    return model, torch.zeros(1, device="cuda")


def sharded():
    import torch
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    model = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048, False, "cuda") for _ in range(16)))
    optimizer = torch.optim.SGD(fully_shard(model, mp_policy=MixedPrecisionPolicy(torch.half)).parameters())
    for _ in range(4):
        model(torch.zeros(2, 2048, device="cuda")).sum().backward()  # Step.
        optimizer.step()
        optimizer.zero_grad()
    torch.distributed.destroy_process_group()


def sleeping():
    import torch

    library = ctypes.CDLL(sys.argv[2])
    allocator = torch.cuda.memory.CUDAPluggableAllocator(sys.argv[2], "pool_allocate", "pool_free")
    with torch.cuda.use_mem_pool(pool := torch.cuda.MemPool(allocator.allocator())):
        weights = torch.empty(512 * MIB, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    library.pool_sleep()
    torch.empty(600 * MIB, dtype=torch.uint8, device="cuda")
    torch.cuda.empty_cache()
    library.pool_wake()
    later = torch.empty(20 * MIB, dtype=torch.uint8, device="cuda")
    os._exit(0 if weights.numel() and later.numel() and pool else 1)


def cupy_pool():
    import cupy

    particles = cupy.ones(8 * MIB)
    for _ in range(60):
        particles = cupy.concatenate([particles, cupy.ones(MIB // 128)])
        time.sleep(0.05)
    linger()
    print(particles.nbytes)


def jax_step():
    import jax
    import jax.numpy as jnp
    import optax

    def loss_of(params, rows):
        for layer in params["params"].values():
            rows = jnp.tanh(rows @ layer)
        return rows.mean()

    @jax.jit
    def step(params, state, rows):
        loss, gradients = jax.value_and_grad(loss_of)(params, rows)
        change, state = adam.update(gradients, state)
        return optax.apply_updates(params, change), state, loss

    adam, rows = optax.adam(0.1), jnp.ones((8192, 2048))
    params = {"params": {f"dense_{layer}": jnp.full((2048, 2048), float(layer)) for layer in range(4)}}
    state, losses = adam.init(params), []
    for _ in range(20):
        params, state, loss = jax.block_until_ready(step(params, state, rows))
        losses.append(loss)
        time.sleep(0.1)
    print(step.lower(params, state, rows).compile().memory_analysis().temp_size_in_bytes)


globals()[sys.argv[1]]()
