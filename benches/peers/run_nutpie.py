"""nutpie's NUTS with a low-rank metric, on the compiled JAX density."""

from typing import Any

import jax
import numpy as np
import nutpie
from jax.flatten_util import ravel_pytree
from jax_model import prepare
from job import Job, emit, timed
from nutpie.compiled_pyfunc import from_pyfunc
from posterior import summarise


def main() -> None:
    job = Job()
    info, log_likelihood = prepare(job)
    flat, unravel = ravel_pytree(info.param_info.z)
    start = np.array(flat)

    @jax.jit
    def packed(point: Any) -> jax.Array:
        value, gradient = jax.value_and_grad(lambda x: -info.potential_fn(unravel(x)))(point)
        return jax.numpy.append(gradient, value)

    def density(point: np.ndarray) -> tuple[float, np.ndarray]:
        both = np.asarray(packed(point))
        return float(both[-1]), both[:-1].copy()

    density(start)
    target = from_pyfunc(
        len(start),
        lambda: density,
        lambda *_: lambda x: {"x": x.copy()},
        [np.dtype("float64")],
        [start.shape],
        ["x"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(start, 0.1),
    )
    trace, seconds = timed(
        lambda: nutpie.sample(
            target,
            draws=job.settings["draws"],
            tune=job.settings["warmup"],
            chains=job.settings["chains"],
            cores=1,
            seed=job.seed,
            progress_bar=False,
            save_warmup=False,
            low_rank_modified_mass_matrix=True,
        )
    )
    constrain = jax.jit(jax.vmap(jax.vmap(lambda x: info.postprocess_fn(unravel(x)))))
    parameters = summarise(constrain(trace.posterior["x"].values))
    emit(["nutpie", "jax"], seconds=seconds, log_likelihood=log_likelihood, parameters=parameters)


if __name__ == "__main__":
    main()
