"""A sampler's draws, summarised under the names that `hmm fit` uses."""

from collections.abc import Mapping
from typing import Any

import arviz as az
import numpy as np


def summarise(draws: Mapping[str, Any]) -> list[dict[str, object]]:
    """Each variable's first two axes are the chain and the draw."""
    variables = {
        "theta": np.asarray(draws["gaps"]).cumsum(-1)[..., :-1],
        "initial": np.asarray(draws["init"]),
        "transition": np.asarray(draws["trans"]),
    }
    return [
        estimate(f"{name}[{','.join(str(i + 1) for i in index)}]", values[(..., *index)])
        for name, values in variables.items()
        for index in np.ndindex(values.shape[2:])
    ]


def estimate(name: str, chains: np.ndarray) -> dict[str, object]:
    return {
        "name": name,
        "mean": float(chains.mean()),
        "mcse": np.asarray(az.mcse(chains)).item(),
        "ess_bulk": float(az.ess(chains, method="bulk")),
        "r_hat": float(az.rhat(chains)),
    }
