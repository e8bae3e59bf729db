"""Jitted JAX, on arrays that are already its own, with the class loop unrolled for speed."""

from itertools import accumulate

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


def _cumulative(p):
    return accumulate(p[:, j] for j in range(p.shape[1] - 1))


@jax.jit
def ord_map(y, p):
    return sum((f < 0.5).astype(jnp.int64) for f in _cumulative(p))


@jax.jit
def crps(y, p):
    return sum((f - (y <= j)) ** 2 for j, f in enumerate(_cumulative(p)))


@jax.jit
def from_logits(y, x):
    return ord_map(y, jax.nn.softmax(x, axis=1))


def bind(function, y, p):
    y, p = jnp.asarray(y), jnp.asarray(p)
    return lambda: function(y, p).block_until_ready()
