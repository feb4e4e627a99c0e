"""JAX programs whose witness is memory_stats(). All but `products` also run over the fake driver."""

import sys
import time
from collections import namedtuple

import jax
import jax.numpy as jnp
import numpy as np
import protocol

SIDE = 2048


def loss(weights, batch, combine):
    for layer in weights:
        batch = jnp.tanh(combine(batch, layer))
    return (batch**2).mean()


def train(combine=jnp.add, keep=None):
    @jax.jit
    def step(weights, batch):
        gradients = jax.grad(loss)(weights, batch, combine)
        return [layer - 0.1 * gradient for layer, gradient in zip(weights, gradients, strict=True)]

    weights = [jax.device_put(np.zeros((SIDE, SIDE), np.float32)) for _ in range(2)]  # First weights.
    batch = jnp.ones((SIDE, SIDE))  # Batch.
    for _ in range(20):
        weights = jax.block_until_ready(step(weights, batch))  # Step.
        if keep is not None:
            keep.append(weights[0])
    return weights, batch, keep


def owned():
    """A tree of parameters, and a stand-in for Optax's state."""
    moments = namedtuple("TraceState", "trace", module="optax.transforms")
    params = {"dense": jnp.zeros((SIDE, SIDE))}
    state, seen = moments([jnp.ones((SIDE, SIDE)) for _ in range(2)]), []
    for _ in range(60):
        seen.append(jax.block_until_ready(params["dense"][: SIDE // 2] + 1))
        time.sleep(0.02)
    return params, state, seen


def late():
    """After a long start, its steps take less than a second. Each replaces the parameters."""
    step = jax.jit(lambda params: [layer + 1 for layer in params])
    params = [jnp.full((SIDE, SIDE), float(layer)) for layer in range(8)]
    time.sleep(3)
    for _ in range(10):
        params = jax.block_until_ready(step(params))  # Replaced.
        time.sleep(0.05)
    return params


def awaited():
    """Nearly all of its time passes while a step's result is on its way to its variable."""

    def wait_for(result):
        time.sleep(0.1)
        return result

    step = jax.jit(lambda model: {"params": [layer + 1 for layer in model["params"]]})
    model, kept = {"params": [jnp.full((SIDE, SIDE), float(layer)) for layer in range(8)]}, []
    for _ in range(25):
        kept.append(jnp.zeros(1))  # So that the last step has the peak.
        model = wait_for(step(model))
    return model


def losses():
    """One call makes the state, which it replaces, and a scalar, which is kept."""
    step = jax.jit(lambda params: ([layer + 1 for layer in params], params[0][0, 0]))
    params, kept = [jnp.full((2 * SIDE, SIDE), float(layer)) for layer in range(4)], []
    for _ in range(400):
        params, loss = jax.block_until_ready(step(params))
        kept.append(loss)
    return params, kept


def spread():
    """With several GPUs, XLA runs a program on a thread of its own for each."""
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("rows",))
    rows = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("rows"))
    values = jax.device_put(np.zeros((SIDE, SIDE), np.float32), rows)  # Spread.
    return values, jax.block_until_ready(jax.jit(jnp.tanh)(values))  # On each.


def hoard():
    """It needs 6 GiB."""
    kept = [jnp.zeros(1 << 29).block_until_ready(), jnp.zeros(1 << 28).block_until_ready()]
    return kept, jnp.zeros(3 << 28).block_until_ready()  # Too much.


def holes():
    """On 80 GiB. What is live would fit beside the request, but not in JAX's usual pool of 60 GiB."""
    pieces = [jnp.zeros((7, 1 << 28)).block_until_ready() for _ in range(8)]
    del pieces[::2]
    return pieces, jnp.zeros((40, 1 << 28)).block_until_ready()  # In no hole.


SCENES = {
    "sums": train,
    "products": lambda: train(jnp.matmul),
    "leak": lambda: train(keep=[]),
    "owned": owned,
    "late": late,
    "awaited": awaited,
    "losses": losses,
    "spread": spread,
    "hoard": hoard,
    "holes": holes,
}

if __name__ == "__main__":
    try:
        held = SCENES[sys.argv[1]]()
    finally:
        # An allocator's end is its state at the last allocation.
        last = [jax.device_put(np.zeros(1), device).block_until_ready() for device in jax.devices()]
        for device in jax.devices():
            protocol.witness(f"gpu {device.id}", device.memory_stats())
        protocol.checkpoint("end")
