"""CmdStan's NUTS with a dense metric, on the table model that build_stan.py compiles."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from build_stan import PROGRAM
from job import Job, emit, timed
from posterior import summarise


def sample(job: Job, folder: Path, chain: int) -> Path:
    arguments = (
        f"id={chain + 1} random seed={job.seed} data file=data.json init=init.json "
        f"output file={chain}.csv refresh=0 sample num_warmup={job.settings['warmup']} "
        f"num_samples={job.settings['draws']} algorithm=hmc metric=dense_e"
    )
    subprocess.run([PROGRAM, *arguments.split()], cwd=folder, check=True, capture_output=True)
    return folder / f"{chain}.csv"


def main() -> None:
    job = Job()
    y, weights = job.distinct()
    data = {"K": job.k, "U": len(y), "T": y.shape[1], "y": y, "w": weights}
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), job.settings["chains"]
        (folder / "data.json").write_text(json.dumps(data, default=np.ndarray.tolist))
        (folder / "init.json").write_text(json.dumps(job.start(), default=np.ndarray.tolist))
        files, seconds = timed(lambda: [sample(job, folder, chain) for chain in range(count)])
        chains = [pd.read_csv(file, comment="#") for file in files]

    names = ("init", "trans", "gaps")
    draws = {name: np.stack([c.filter(regex=rf"^{name}\.") for c in chains]) for name in names}
    # Stan writes arrays by column.
    draws["trans"] = draws["trans"].reshape(count, -1, job.k, job.k).swapaxes(-1, -2)
    emit([], seconds=seconds, parameters=summarise(draws))


if __name__ == "__main__":
    main()
