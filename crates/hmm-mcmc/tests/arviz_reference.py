# /// script
# dependencies = ["arviz==0.23.4"]
# ///
"""Print the table of ArviZ's values in diagnostics.rs: `uv run arviz_reference.py`."""

import arviz as az
import numpy as np

# Chains, length, autoregressive coefficient, offset between chains, chance of repeating, grid.
CASES = [
    (4, 1000, 0.0, 0.0, 0.0, 0.0),
    (4, 1001, 0.9, 0.0, 0.0, 0.0),
    (3, 501, -0.7, 0.0, 0.0, 0.0),
    (4, 777, 0.5, 0.0, 0.75, 0.0),
    (4, 600, 0.8, 0.0, 0.0, 1.0),
    (2, 333, 0.3, 0.0, 0.5, 0.1),
    (2, 20001, 0.999, 0.0, 0.0, 0.0),
    (4, 3000, 0.4, 0.3, 0.0, 0.0),
    (2, 4, 0.0, 0.0, 0.0, 0.0),
    (5, 13, 0.6, 0.0, 0.0, 0.0),
]


def series(
    chains: int, length: int, phi: float, offset: float, repeat: float, grid: float
) -> np.ndarray:
    """Build the same draws as the Rust function of this name."""
    state = 1

    def uniform() -> float:
        nonlocal state
        state = state * 48271 % 2147483647
        return state / 2147483647

    draws = np.empty((chains, length))
    for chain in range(chains):
        x = 0.0
        for t in range(length):
            if uniform() >= repeat:
                x = phi * x + (uniform() - 0.5)
            draws[chain, t] = (np.floor(x / grid) * grid if grid else x) + offset * chain
    return draws


for case in CASES:
    x = series(*case)
    values = [x.mean(), x.std(ddof=1), *np.quantile(x, [0.05, 0.5, 0.95]), az.mcse(x)]
    values += [
        az.ess(x, method="bulk"),
        az.ess(x, method="tail"),
        az.rhat(x),
        az.ess(x, method="mean"),
    ]
    print(f"    ({case}, [{', '.join(f'{np.asarray(value).item():.8e}' for value in values)}]),")
