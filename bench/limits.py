#!/usr/bin/env python3
"""Measures peak memory on inputs at and past the limits, and prints a Markdown table.

Each run is capped in memory and time. Needs GNU time, prlimit and 1 GB in the temporary folder.
"""

from __future__ import annotations

import argparse
import gzip
import io
import itertools
import lzma
import tarfile
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from run import ROOT, Work, chosen_binary, mostly_healthy, peak_mib, require, row

CAPS = ["timeout", "--foreground", "--signal=KILL", "120", "prlimit", f"--data={1 << 30}"]
MANY = 500_000
KLOG = "E0301 10:00:00.000001       1 sync.go:10]"
REFUSED = "dial tcp 10.0.0.7:5432: connect: connection refused"
TABLE = "$ kubectl -n shop get pods\nNAME   READY   STATUS             RESTARTS   AGE\n"
POD = """\
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      app: {name}
    name: {name}
    namespace: shop
    resourceVersion: "1"
  spec:
    containers:
    - image: registry.example/{name}:1
      name: app
  status:
    containerStatuses:
    - name: app
      ready: false
      restartCount: 9
      state:
        waiting:
          reason: CrashLoopBackOff
    phase: Running
"""


def words(count: int) -> Iterator[str]:
    """Distinct, and without digits, which templates would mask."""
    return map("".join, itertools.islice(itertools.product("abcdefghijklmnopqrstuvwxyz", repeat=5), count))


def each(count: int, text: str, start: str = "") -> bytes:
    return (start + "".join(text.format(name=name) for name in words(count))).encode()


def bomb() -> bytes:
    """Gzip members may be joined, so each layer is compressed only once."""
    member = gzip.compress((b"x" * 1023 + b"\n") * (16 << 10))
    return gzip.compress(gzip.compress(member * 1024))


def tar(files: Iterable[tuple[str, bytes]]) -> bytes:
    stored = io.BytesIO()
    with tarfile.open(fileobj=stored, mode="w") as archive:
        for name, content in files:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return stored.getvalue()


def logs(count: int) -> Iterator[tuple[str, bytes]]:
    return ((f"logs/{name}.log", f"{KLOG} {name}: {REFUSED}\n".encode()) for name in words(count))


def every_signature(pods: int) -> bytes:
    files = (tomllib.loads(file.read_text(encoding="utf-8")) for file in sorted((ROOT / "signatures").rglob("*.toml")))
    signatures = (signature for file in files for signature in file.get("signature", []))
    lines = [line for signature in signatures for line in signature["examples"][0].splitlines()]
    return "".join(f"[pod/{pod}/app] {line}\n" for pod in words(pods) for line in lines).encode()


def failing_rows(count: int) -> bytes:
    return each(count, "{name}  0/1     CrashLoopBackOff   9          3h\n", TABLE)


def distinct_errors() -> bytes:
    return each(MANY, KLOG + " {name} {name} {name} is odd\n")


def long_log() -> bytes:
    """Longer than the widest window."""
    return "\n".join(itertools.islice(mostly_healthy(), 700_000)).encode()


def widest_xz(content: bytes) -> bytes:
    """The window of `xz -9`, without its effort."""
    return lzma.compress(content, filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 64 << 20}])


def crowded_bundle() -> bytes:
    return tar([("pods.txt", failing_rows(38_000)), ("long.log", long_log()), *logs(45_000)])


def several_limits() -> bytes:
    large = [("pods.txt", failing_rows(MANY)), ("errors.log", distinct_errors()), ("all.log", every_signature(150))]
    return tar(itertools.chain(large, logs(250_000)))


INPUTS: dict[str, Callable[[], bytes]] = {
    "A line of 300 MB": lambda: b"x" * 300_000_000,
    "JSON a million deep": lambda: b'{"a":' * 1_000_000 + b"1" + b"}" * 1_000_000,
    "16 GiB in three layers of gzip": bomb,
    "500,000 distinct errors": distinct_errors,
    "500,000 log lines about different pods": lambda: each(MANY, f"[pod/{{name}}/app] {KLOG} {REFUSED}\n"),
    "500,000 commands in one transcript": lambda: each(MANY, f"$ kubectl logs {{name}}\n{KLOG} {REFUSED}\n"),
    "500,000 failing pods in a table": lambda: failing_rows(MANY),
    "250,000 files in a tar": lambda: tar(logs(250_000)),
    "Every signature, for each of 150 pods": lambda: every_signature(150),
    "60,000 failing pods in YAML": lambda: each(60_000, POD, "apiVersion: v1\nitems:\n"),
    "249,000 files and 38,000 failing pods, just within both limits": lambda: tar(
        [("pods.txt", failing_rows(38_000)), *logs(249_000)]
    ),
    "A long log in `xz -9`": lambda: widest_xz(long_log()),
    "`xz -9` inside `xz -9`, both windows full": lambda: widest_xz(
        tar([("a.log", long_log()), ("b.log.xz", widest_xz(long_log()))])
    ),
    "45,000 files, 38,000 failing pods and a long log in `xz -9`": lambda: widest_xz(crowded_bundle()),
    "Past the limits on files, objects, templates and incidents at once": several_limits,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the logtriage to measure (default: a fresh release build)")
    options = parser.parse_args()
    require(parser, [], ["time", "timeout", "prlimit"])

    binary = chosen_binary(parser, options.binary)
    row("Input", "Peak, MiB", "Seconds")
    row(*["---"] * 3)
    with tempfile.TemporaryDirectory(prefix="logtriage-bench-") as folder:
        file = Path(folder) / "input"
        for name, make in INPUTS.items():
            file.write_bytes(make())
            start = time.perf_counter()
            peak = peak_mib(Work([*CAPS, binary], file))
            row(name, f"{peak:.0f}", f"{time.perf_counter() - start:.1f}")


if __name__ == "__main__":
    main()
