"""What the runners share. Each reads a job that `cargo xtask bench` wrote, and prints JSON."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Job:
    """Sequences of one length, the parameters that they came from, and the runner's settings."""

    def __init__(self) -> None:
        job = json.loads(Path(sys.argv[1]).read_text())
        self.family: str = job["family"]
        self.seed: int = job["seed"]
        self.trials = int(job["trials"])
        self.settings: dict[str, Any] = job["settings"]
        kind = float if self.family == "gaussian" else np.int32
        self.y = np.array(job["values"]).astype(kind).reshape(job["sequences"], -1)
        self.initial = np.array(job["initial"])
        self.k = len(self.initial)
        self.transition = np.array(job["transition"]).reshape(self.k, self.k)
        self.emissions = np.array(job["emissions"])

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct sequences and their counts."""
        return np.unique(self.y, axis=0, return_counts=True)

    def start(self) -> dict[str, np.ndarray]:
        """Where samplers start, without a look at the data or the truth."""
        k = self.k
        gaps = np.diff([0, *((np.arange(k) + 0.5) / k), 1])
        return {"init": np.full(k, 1 / k), "trans": 0.7 * np.eye(k) + 0.3 / k, "gaps": gaps}

    def seconds_a_call(self, call: Callable[[], object]) -> float:
        """The median over repeated calls, after one that is not timed."""
        call()
        times: list[float] = []
        while len(times) < 3 or sum(times) < self.settings["seconds"]:
            times.append(timed(call)[1])
        return statistics.median(times)


def cpu_now() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(call: Callable[[], T]) -> tuple[T, float]:
    """The result, and the CPU seconds that it took, finished children included."""
    start = cpu_now()
    return call(), cpu_now() - start


def emit(packages: list[str], **figures: object) -> None:
    print(json.dumps({"versions": [f"{name} {version(name)}" for name in packages], **figures}))
