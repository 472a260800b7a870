"""The Bernoulli model with its states summed out, for NumPyro and nutpie."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from job import Job
from numpyro.infer import init_to_value
from numpyro.infer.util import initialize_model

jax.config.update("jax_enable_x64", True)

Likelihood = Callable[[Any, Any, Any], jax.Array]


def by_table(y: np.ndarray, weights: np.ndarray) -> Likelihood:
    """For short sequences: tables of both halves give all 2^T probabilities in one product."""
    length, half = y.shape[1], y.shape[1] // 2
    counts = np.zeros((2**half, 2 ** (length - half)))
    rows = y[:, :half] @ 2 ** np.arange(half)
    counts[rows, y[:, half:] @ 2 ** np.arange(length - half)[::-1]] = weights

    def log_likelihood(init: jax.Array, trans: jax.Array, theta: jax.Array) -> jax.Array:
        zero, one = trans * (1 - theta), trans * theta
        left, right = jnp.stack([init * (1 - theta), init * theta]), jnp.ones((len(init), 1))
        for _ in range(1, half):
            left = jnp.vstack([left @ zero, left @ one])
        for _ in range(half, length):
            right = jnp.hstack([zero @ right, one @ right])
        return jnp.sum(counts * jnp.log(left @ right))

    return log_likelihood


def by_blocks(y: np.ndarray, weights: np.ndarray) -> Likelihood:
    """For longer ones: advance by the tabulated matrix of each block of up to 8 symbols."""
    size = max(size for size in range(1, 9) if y.shape[1] % size == 0)
    codes = (y.reshape(len(y), -1, size) @ 2 ** np.arange(size)).T.astype(np.int32)

    def log_likelihood(init: jax.Array, trans: jax.Array, theta: jax.Array) -> jax.Array:
        table = single = jnp.stack([1 - theta, theta])[:, :, None] * trans
        for _ in range(1, size):
            table = jnp.concatenate([table @ single[0], table @ single[1]])

        def step(alpha: jax.Array, code: Any) -> tuple[Any, None]:
            return sum(alpha[:, i, None] * table[code, i] for i in range(len(init))), None

        alpha, _ = jax.lax.scan(step, jnp.tile(init, (len(y), 1)), codes)
        return jnp.sum(weights * jnp.log(alpha.sum(1)))

    return log_likelihood


def prepare(job: Job) -> tuple[Any, float]:
    """NumPyro's description of the posterior, and the log-likelihood at the truth."""
    likelihood = {"table": by_table, "block": by_blocks}[job.settings["model"]](*job.distinct())

    def model() -> None:
        init = numpyro.sample("init", dist.Dirichlet(jnp.ones(job.k)))
        trans = numpyro.sample("trans", dist.Dirichlet(jnp.ones((job.k, job.k))).to_event(1))
        # Flat gaps make theta the order statistics of K uniforms.
        gaps = numpyro.sample("gaps", dist.Dirichlet(jnp.ones(job.k + 1)))
        numpyro.factor("y", likelihood(init, trans, jnp.cumsum(gaps)[:-1]))

    start = init_to_value(values=job.start())
    info = initialize_model(jax.random.key(job.seed), model, init_strategy=start)
    return info, float(jax.jit(likelihood)(job.initial, job.transition, job.emissions[:, 0]))
