"""dynamax in float32, compiled and vectorised over sequences, emission densities included."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from dynamax.hidden_markov_model.inference import hmm_filter, hmm_posterior_sample
from job import Job, emit


def each(function: Callable[..., jax.Array], *arrays: jax.Array) -> jax.Array:
    """One sequence is faster without vmap."""
    if len(arrays[0]) == 1:
        return function(*(array[0] for array in arrays))
    return jax.vmap(function)(*arrays)


def main() -> None:
    job = Job()

    def inputs(truth: Any, sequence: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        initial, transition, emissions = truth
        first, column = emissions[:, 0], sequence[:, None]
        if job.family == "bernoulli":
            return initial, transition, jnp.where(column == 1, jnp.log(first), jnp.log1p(-first))
        return initial, transition, jax.scipy.stats.norm.logpdf(column, first, emissions[:, 1])

    @jax.jit
    def likelihood(truth: Any, y: jax.Array, weights: jax.Array) -> jax.Array:
        return (weights * each(lambda s: hmm_filter(*inputs(truth, s)).marginal_loglik, y)).sum()

    @jax.jit
    def ffbs(truth: Any, y: jax.Array, key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, len(y))
        return each(lambda key, s: hmm_posterior_sample(key, *inputs(truth, s))[1], keys, y)

    truth = [jnp.asarray(part) for part in (job.initial, job.transition, job.emissions)]
    y, ones = jnp.asarray(job.y), jnp.ones(len(job.y))

    def seconds(function: Callable[..., jax.Array], *arguments: jax.Array) -> float:
        return job.seconds_a_call(lambda: function(truth, *arguments).block_until_ready())

    merged = None
    if len(y) > 1 and len((distinct := job.distinct())[0]) < len(y):
        merged = seconds(likelihood, *map(jnp.asarray, distinct))
    emit(
        ["dynamax", "jax"],
        log_likelihood=float(likelihood(truth, y, ones)),
        likelihood=seconds(likelihood, y, ones),
        merged=merged,
        paths=seconds(ffbs, y, jax.random.key(job.seed)),
    )


if __name__ == "__main__":
    main()
