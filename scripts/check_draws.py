# /// script
# dependencies = ["arviz>=0.23", "cmdstanpy>=1.3"]
# ///
"""Open a run's draw files with other tools, and compare what they find with summary.json.

uv run scripts/check_draws.py RUN [--cmdstanpy] [--stansummary PATH] [--rscript PATH]
"""

import argparse
import csv
import io
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np

# For each parameter, under its name in draws.csv, the statistics that a reader found.
Table = dict[str, dict[str, float]]

TOLERANCE = 1e-6
# The quantiles of the tail ESS. ArviZ 1 has others by default.
TAILS = (0.05, 0.95)
R_PROGRAM = """
draws <- posterior::as_draws_df(read.csv(commandArgs(TRUE)[1], check.names = FALSE))
found <- posterior::summarise_draws(draws, "mean", "sd", r_hat = posterior::rhat, "ess_bulk", "ess_tail")
write.csv(as.data.frame(found), row.names = FALSE, na = "nan")
"""


def chain_files(folder: Path) -> list[str]:
    return [str(path) for path in sorted(folder.glob("chain_*.csv"))]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def open_with_cmdstanpy(folder: Path) -> Any:
    import cmdstanpy

    # Version 2 renamed from_csv.
    return (getattr(cmdstanpy, "from_output_files", None) or cmdstanpy.from_csv)(folder)


def by_parameter(draws: Any) -> dict[str, np.ndarray]:
    """Each element of an xarray's variables, as chains by draws."""
    found = {}
    for name, variable in draws.data_vars.items():
        for index in np.ndindex(variable.shape[2:]):
            place = f"[{','.join(str(i + 1) for i in index)}]" if index else ""
            found[name + place] = variable.values[(..., *index)]
    return found


def moments(chains: np.ndarray) -> dict[str, float]:
    return {"mean": float(chains.mean()), "sd": float(chains.std(ddof=1))}


def read_arviz(folder: Path) -> Table:
    if az.__version__.startswith("0."):
        data: Any = az.from_cmdstan(chain_files(folder))
    else:
        data = az.from_cmdstanpy(open_with_cmdstanpy(folder))
    return {
        name: {
            **moments(chains),
            "r_hat": float(az.rhat(chains)),
            "ess_bulk": float(az.ess(chains, method="bulk")),
            "ess_tail": float(az.ess(chains, method="tail", prob=TAILS)),
        }
        for name, chains in by_parameter(data.posterior).items()
    }


def read_cmdstanpy(folder: Path) -> Table:
    draws = by_parameter(open_with_cmdstanpy(folder).draws_xr())
    return {name: moments(chains) for name, chains in draws.items()}


def read_stansummary(folder: Path, program: str) -> Table:
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "summary.csv"
        output_of([program, "--sig_figs=12", f"--csv_filename={table}", *chain_files(folder)])
        lines = [line for line in table.read_text().splitlines() if not line.startswith("#")]
    return {
        row["name"]: {"mean": float(row["Mean"]), "sd": float(row["StdDev"])}
        for row in csv.DictReader(lines)
    }


def read_r(run: Path, program: str) -> Table:
    text = output_of(
        [program, "-e", "; ".join(R_PROGRAM.strip().splitlines()), str(run / "draws.csv")]
    )
    rows = {row.pop("variable"): row for row in csv.DictReader(io.StringIO(text))}
    return {name: {key: float(cell) for key, cell in row.items()} for name, row in rows.items()}


def agrees(reader: str, found: Table, expected: dict[str, Any]) -> bool:
    """Print the largest relative difference, and say whether it is within the tolerance."""
    gaps = []
    for name, ours in expected.items():
        for statistic, theirs in found[name].items():
            # Constant draws have no diagnostics, and each reader says so in its own way.
            if ours[statistic] is not None:
                gap = abs(theirs - ours[statistic]) / (abs(ours[statistic]) or 1.0)
                gaps.append((math.inf if math.isnan(gap) else gap, f"{statistic} of {name}"))
    gap, where = max(gaps)
    verdict = "ok" if gap <= TOLERANCE else "FAILED"
    print(f"{verdict}: {reader}, {len(gaps)} values, largest difference {gap:.1e} ({where})")
    return gap <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--cmdstanpy", action="store_true", help="also read with CmdStanPy")
    parser.add_argument("--stansummary", metavar="PATH", help="also read with this stansummary")
    parser.add_argument("--rscript", metavar="PATH", help="also read with this Rscript's posterior")
    options = parser.parse_args()

    summary = json.loads((options.run / "summary.json").read_text(encoding="utf-8"))
    parameters = {parameter["column"]: parameter for parameter in summary["parameters"]}
    results = []
    for name, expected in [
        (f"k{summary['parameters_at']}", parameters),
        ("chains", {"K": summary["k"]}),
    ]:
        folder = options.run / name
        results.append(agrees(f"ArviZ on {name}", read_arviz(folder), expected))
        if options.cmdstanpy:
            results.append(agrees(f"CmdStanPy on {name}", read_cmdstanpy(folder), expected))
        if options.stansummary:
            found = read_stansummary(folder, options.stansummary)
            results.append(agrees(f"stansummary on {name}", found, expected))
    if options.rscript:
        results.append(
            agrees("posterior on draws.csv", read_r(options.run, options.rscript), parameters)
        )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
