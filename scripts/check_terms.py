"""Compares posteriors under covariates and subject levels with NumPyro's, for the same priors.

Usage: python scripts/check_terms.py PATH_TO_HMM [SEED]
It needs the packages in benches/peers/requirements.txt. NumPyro samples each subject's level, which
hmm sums out. A comparison allows 4.5 Monte Carlo errors, so a sound run fails once in 1,000 seeds.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.scipy.special import logsumexp
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS, init_to_value

SEQUENCES, LENGTH = 30, 25
ERRORS_ALLOWED = 4.5
# The Gaussian prior's m, s, shape and scale.
PRIOR = (2.0, 4.0, 3.0, 3.0)
MEANS = np.array([0.0, 4.0])


def simulate(rng: np.random.Generator, case: str) -> tuple[np.ndarray, np.ndarray]:
    """The values and the covariate, each with a row a sequence."""
    dose = rng.normal(5.0, 2.0, (SEQUENCES, LENGTH))
    slopes = np.array([0.4, -0.2]) * (case == "transitions")
    states = np.zeros((SEQUENCES, LENGTH), dtype=int)
    states[:, 0] = rng.random(SEQUENCES) < 0.5
    for step in range(1, LENGTH):
        last = states[:, step - 1]
        leaves = rng.logistic(size=SEQUENCES) < -1.5 + slopes[last] * (dose[:, step] - 5.0)
        states[:, step] = last ^ leaves
    levels = rng.normal(0.0, 0.8, (SEQUENCES, 1)) * (case == "subjects")
    return rng.normal(MEANS[states] + levels, 1.0), dose


def model(values: np.ndarray, dose: np.ndarray, case: str) -> None:
    """Two states, with the priors of docs/covariates.md."""
    m, s, shape, scale = PRIOR
    mean = numpyro.sample("mean", dist.Normal(m, s).expand([2]))
    variance = numpyro.sample("variance", dist.InverseGamma(shape, scale).expand([2]))
    sd = numpyro.deterministic("sd", jnp.sqrt(variance))
    first = numpyro.sample("first", dist.Uniform())
    leave = numpyro.sample("leave", dist.Uniform().expand([2]))
    logits = jnp.broadcast_to(jnp.log(leave / (1 - leave)), (*values.shape, 2))
    if case == "transitions":
        slope = numpyro.sample("slope", dist.Normal(0.0, 1.0 / dose.std()).expand([2]))
        logits = logits + slope * (dose - dose.mean())[..., None]
    else:
        free = numpyro.sample("free", dist.Normal())
        spread = numpyro.deterministic("spread", values.std() * jax.nn.softplus(2 * free) / 2)
        level = numpyro.sample("level", dist.Normal(0.0, spread).expand([SEQUENCES]))
        values = values - level[:, None]
    densities = dist.Normal(mean, sd).log_prob(values[..., None])

    def advance(weights: jax.Array, step: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        logit, density = step
        stays, moves = weights + jax.nn.log_sigmoid(-logit), weights + jax.nn.log_sigmoid(logit)
        return jnp.logaddexp(stays, moves[:, ::-1]) + density, None

    start = jnp.log(jnp.stack([first, 1 - first])) + densities[:, 0]
    later = (logits.swapaxes(0, 1)[1:], densities.swapaxes(0, 1)[1:])
    numpyro.factor("values", logsumexp(jax.lax.scan(advance, start, later)[0], axis=1).sum())


def by_numpyro(values: np.ndarray, dose: np.ndarray, case: str, seed: int) -> dict[str, Any]:
    """Draws under hmm's names, each with a row a chain."""
    start = {"mean": MEANS, "variance": np.ones(2), "level": np.zeros(SEQUENCES)}
    kernel = NUTS(model, init_strategy=init_to_value(values=start))
    chains = MCMC(
        kernel,
        num_warmup=500,
        num_samples=4000,
        num_chains=2,
        chain_method="sequential",
        progress_bar=False,
    )
    chains.run(jax.random.key(seed), values, dose, case)
    draws = {name: np.asarray(own) for name, own in chains.get_samples(True).items()}
    named = {"initial[1]": draws["first"]}
    for state, move in enumerate(["1,2", "2,1"]):
        named[f"mean[{state + 1}]"] = draws["mean"][..., state]
        named[f"sd[{state + 1}]"] = draws["sd"][..., state]
        named[f"transition[{move}]"] = draws["leave"][..., state]
        if case == "transitions":
            named[f"transition_dose[{move}]"] = draws["slope"][..., state]
    if case == "subjects":
        named["subject_sd"] = draws["spread"]
        named["levels"] = draws["level"]
    return named


def by_hmm(program: str, values: np.ndarray, dose: np.ndarray, case: str, seed: int) -> Any:
    """The summary of each parameter, and any table of levels."""
    ids = np.repeat(np.arange(SEQUENCES), LENGTH)
    table = pd.DataFrame({"id": ids, "y": values.ravel(), "dose": dose.ravel()})
    term = ["--transition-on", "dose"] if case == "transitions" else ["--form", "subjects"]
    options = ["--id", "id", "--value", "y:gaussian", "--states", "2", "--json", "--quiet"]
    prior = "gaussian=" + ",".join(map(str, PRIOR))
    with tempfile.TemporaryDirectory() as place:
        data, run = Path(place, "data.csv"), Path(place, "run")
        table.to_csv(data, index=False)
        command = [program, "fit", str(data), *options, *term, "--prior", prior]
        command += ["--seed", str(seed), "--out", str(run)]
        summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        levels = pd.read_csv(run / "subjects.csv") if case == "subjects" else None
    return {own["name"]: own for own in summary["parameters"]}, levels


def compare(program: str, case: str, seed: int) -> bool:
    """Prints a row for each parameter, and returns whether all agree."""
    values, dose = simulate(np.random.default_rng(seed), case)
    theirs = by_numpyro(values, dose, case, seed)
    ours, levels = by_hmm(program, values, dose, case, seed)
    their_levels = theirs.pop("levels", None)
    agrees = True
    for name, draws in theirs.items():
        own, sd = ours[name], draws.std()
        error = sd * np.sqrt(1 / own["ess_bulk"] + 1 / effective_sample_size(draws))
        # An sd has under 1.5 times the error of a mean, unless the tails are very heavy.
        errors = max(abs(own["mean"] - draws.mean()), abs(own["sd"] - sd) / 1.5) / error
        agrees &= errors < ERRORS_ALLOWED
        print(f"| {case} | {name} | {own['mean']:.4f} ({own['sd']:.4f}) ", end="")
        print(f"| {draws.mean():.4f} ({sd:.4f}) | {errors:.1f} |")
    if their_levels is not None:
        gaps = (levels["mean"] - their_levels.mean((0, 1))) / their_levels.std((0, 1))
        print(f"The levels' means differ by at most {gaps.abs().max():.3f} of their sds.")
        # For data this small they are averaged over 100 draws or more.
        agrees &= gaps.abs().max() < ERRORS_ALLOWED / 10
    return bool(agrees)


def main() -> None:
    """Exits with status 1 if any comparison fails."""
    numpyro.enable_x64()
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else int(np.random.default_rng().integers(10**9))
    print(f"Seed {seed}.\n\n| Case | Parameter | hmm: mean (sd) | NumPyro | Errors apart |")
    print("|---|---|--:|--:|--:|")
    results = [compare(sys.argv[1], case, seed) for case in ["transitions", "subjects"]]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
