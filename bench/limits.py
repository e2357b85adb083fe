#!/usr/bin/env python3
"""Measures peak memory on inputs at and past the limits, and prints a Markdown table.

Each run is capped in memory and time. Needs GNU time, prlimit and 1 GB in the temporary folder.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from extremes import FOLLOWED, INPUTS
from run import Work, chosen_binary, peak_mib, require, row

CAPS = ["timeout", "--foreground", "--signal=KILL", "120", "prlimit", f"--data={1 << 30}"]

# A watch has no end, so it is interrupted. The exit code is then 130, which the shell turns into success.
WATCH = ["sh", "-c", 'timeout --foreground --preserve-status --signal=INT 15 "$@"; test $? = 130 || exit 2', "sh"]


def peak_while_following(binary: Path, files: Iterable[tuple[str, bytes]]) -> float:
    with tempfile.TemporaryDirectory(prefix="logtriage-bench-") as folder:
        for name, content in files:
            file = Path(folder) / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return peak_mib(Work([*CAPS, *WATCH, binary, "-o", "jsonl", "--follow", folder]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the logtriage to measure (default: a fresh release build)")
    options = parser.parse_args()
    require(parser, [], ["time", "timeout", "prlimit"])

    binary = chosen_binary(parser, options.binary)
    row("Input", "Peak, MiB", "Seconds", "Peak with live events")
    row(*["---"] * 4)
    with tempfile.TemporaryDirectory(prefix="logtriage-bench-") as folder:
        file = Path(folder) / "input"
        for name, make in INPUTS.items():
            file.write_bytes(make())
            start = time.perf_counter()
            peak = peak_mib(Work([*CAPS, binary], file))
            seconds = time.perf_counter() - start
            live_peak = peak_mib(Work([*CAPS, binary, "-o", "jsonl"], file))
            row(name, f"{peak:.0f}", f"{seconds:.1f}", f"{live_peak:.0f}")
    for name, make_files in FOLLOWED.items():
        row(f"Following {name}", "", "", f"{peak_while_following(binary, make_files()):.0f}")


if __name__ == "__main__":
    main()
