"""hmmlearn: the speed of its log-likelihood or, given restarts, its choice of K by BIC."""

import logging
from typing import Any

import numpy as np
from hmmlearn import hmm
from job import Job, emit, timed

EM_ITERATIONS = 500


def model(job: Job, k: int, **options: Any) -> Any:
    options["implementation"] = "scaling"
    match job.family:
        case "gaussian":
            return hmm.GaussianHMM(k, covariance_type="diag", **options)
        case "poisson":
            return hmm.PoissonHMM(k, **options)
        case "binomial":
            return hmm.MultinomialHMM(k, n_trials=job.trials, **options)
        case _:
            return hmm.CategoricalHMM(k, n_features=max(2, job.emissions.shape[1]), **options)


def truth(job: Job) -> Any:
    fixed, first = model(job, job.k), job.emissions[:, :1]
    fixed.startprob_, fixed.transmat_ = job.initial, job.transition
    match job.family:
        case "gaussian":
            fixed.means_, fixed.covars_ = first, job.emissions[:, 1:] ** 2
        case "poisson":
            fixed.lambdas_ = first
        case "categorical":
            fixed.emissionprob_ = job.emissions
        case _:
            fixed.emissionprob_ = np.hstack([1 - first, first])
    return fixed


def choose(job: Job, x: np.ndarray, lengths: list[int]) -> int:
    def bic(k: int, restart: int) -> float:
        attempt = model(job, k, n_iter=EM_ITERATIONS, random_state=(job.seed + restart) % 2**32)
        try:
            return float(np.nan_to_num(attempt.fit(x, lengths).bic(x, lengths), nan=np.inf))
        except ValueError:  # A start that empties a state or underflows is a lost restart.
            return np.inf

    restarts, states = range(job.settings["restarts"]), range(1, job.settings["most"] + 1)
    return min(states, key=lambda k: min(bic(k, restart) for restart in restarts))


def main() -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    job = Job()
    x, lengths = job.y.reshape(-1, 1), [job.y.shape[1]] * len(job.y)
    if job.family == "binomial":
        x = np.hstack([job.trials - x, x])
    fixed = truth(job)
    figures = {"log_likelihood": fixed.score(x, lengths)}
    if "restarts" in job.settings:
        figures["selected"], figures["seconds"] = timed(lambda: choose(job, x, lengths))
    else:
        figures["likelihood"] = job.seconds_a_call(lambda: fixed.score(x, lengths))
    emit(["hmmlearn"], **figures)


if __name__ == "__main__":
    main()
