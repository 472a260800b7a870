"""NumPyro's NUTS with a dense metric. A whole chain is one compiled call."""

from typing import Any

import jax
import numpy as np
from jax_model import prepare
from job import Job, emit, timed
from numpyro.infer.hmc import hmc
from posterior import summarise

# Deep trees before the metric is learnt only waste time.
TREE_DEPTHS = (7, 10)


def main() -> None:
    job = Job()
    info, log_likelihood = prepare(job)
    warmup, draws = job.settings["warmup"], job.settings["draws"]
    init, sample = hmc(info.potential_fn, algo="NUTS")

    def step(state: Any, _: None) -> tuple[Any, Any]:
        state = sample(state)
        return state, info.postprocess_fn(state.z)

    def chain(key: jax.Array) -> Any:
        state = init(
            info.param_info, warmup, dense_mass=True, rng_key=key, max_tree_depth=TREE_DEPTHS
        )
        return jax.lax.scan(step, state, length=warmup + draws)[1]

    keys = list(jax.random.split(jax.random.key(job.seed), job.settings["chains"]))
    compiled = jax.jit(chain).lower(keys[0]).compile()
    chains, seconds = timed(lambda: [jax.block_until_ready(compiled(key)) for key in keys])
    kept = jax.tree.map(lambda *values: np.stack(values)[:, warmup:], *chains)
    parameters = summarise(kept)
    emit(["numpyro", "jax"], seconds=seconds, log_likelihood=log_likelihood, parameters=parameters)


if __name__ == "__main__":
    main()
