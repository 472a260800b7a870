"""Compile the Stan model into the folder of peers, unless it is there already."""

import subprocess
import sys
from pathlib import Path

PEERS = Path(sys.prefix).parent
PROGRAM = PEERS / "build" / "table"


def main() -> None:
    conda, copy = PEERS / "conda", PROGRAM.with_suffix(".stan")
    source = (Path(__file__).parent / "stan" / copy.name).read_text()
    if PROGRAM.exists() and copy.read_text() == source:
        return
    PROGRAM.parent.mkdir(exist_ok=True)
    PROGRAM.unlink(missing_ok=True)
    copy.write_text(source)
    make = ["make", "-s", "-C", str(conda / "bin" / "cmdstan"), str(PROGRAM)]
    flags = ["STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", "CXXFLAGS_OPTIM=-march=native"]
    subprocess.run(["micromamba", "run", "-p", str(conda), *make, *flags], check=True)


if __name__ == "__main__":
    main()
