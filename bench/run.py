#!/usr/bin/env python3
"""Times logtriage against ripgrep on one corpus, and prints a Markdown table.

Needs ripgrep 14 or later, GNU time, and room in the temporary folder for about fifteen times the corpus.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
YARDSTICK = ["rg", "--no-config", "-c", "-i", "error|fail|fatal|panic"]
MB = 1_000_000
LINES_PER_SAMPLE_LINE = 200
NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"

HEALTHY = [
    'I{klog}       1 httplog.go:132] "HTTP" verb="GET" URI="/api/v1/namespaces/shop/pods/{pod}" resp=200',
    'I{klog}       1 replica_set.go:679] "Finished syncing" kind="ReplicaSet" key="shop/{pod}" duration="41µs"',
    '{{"level":"info","ts":"{iso}","caller":"api/orders.go:88","msg":"order stored","peer":"{ip}"}}',
    'time="{iso}" level=info msg="request served" client={ip} path=/cart status=200',
    "{iso} INFO  [worker-3] c.e.shop.Billing - invoice sent for {pod}",
]
FAULTY = [
    (
        'E{klog}       1 pod_workers.go:1301] "Error syncing pod, skipping" err="failed to \\"StartContainer\\" for '
        '\\"app\\" with CrashLoopBackOff: \\"back-off 5m0s restarting failed container=app\\"" pod="shop/{pod}"'
    ),
    '{{"level":"error","ts":"{iso}","msg":"call failed","error":"dial tcp {ip}:8080: connect: connection refused"}}',
    'time="{iso}" level=error msg="write /var/log/{pod}.log: no space left on device"',
]


@dataclass(frozen=True)
class Work:
    """A command, and the file to pipe into it, if any."""

    command: Sequence[str | Path]
    piped: Path | None = None


@dataclass(frozen=True)
class Timing:
    best: float
    median: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.best * 1000:.0f} / {self.median * 1000:.0f}"


def filled(formats: Sequence[str], variety: int) -> Iterator[str]:
    """Endless lines with rising times, about `variety` pods and addresses."""
    chance = random.Random(1)
    pods = ["web-6d5f7c9b8d-" + "".join(chance.choices(NAME_LETTERS, k=5)) for _ in range(variety)]
    start = datetime(2026, 3, 1, tzinfo=UTC)
    for second in itertools.count():
        now = start + timedelta(seconds=second)
        klog, iso = f"{now:%m%d %H:%M:%S}", f"{now:%Y-%m-%dT%H:%M:%S}"
        for micros in range(0, 1_000_000, 9973):
            n = chance.randrange(variety)
            ip = f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}"
            yield chance.choice(formats).format(
                klog=f"{klog}.{micros:06}", iso=f"{iso}.{micros:06}Z", pod=pods[n], ip=ip
            )


def mostly_healthy() -> Iterator[str]:
    """Routine lines, with the samples' log lines spread thinly among them."""
    logs = sorted((ROOT / "samples").rglob("*.log"))
    routine = filled(HEALTHY, variety=500)
    for line in itertools.cycle(line for log in logs for line in log.read_text(encoding="utf-8").splitlines()):
        yield line
        yield from itertools.islice(routine, LINES_PER_SAMPLE_LINE)


def as_json_file(corpus: Path) -> Iterator[str]:
    """Each line as docker's json-file driver stores it."""
    with corpus.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        for line, stamp in zip(lines, filled(["{iso}"], variety=1)):
            yield f'{{"log":{json.dumps(line, ensure_ascii=False)},"stream":"stderr","time":"{stamp}"}}'


def namespace(apps: int) -> Iterator[str]:
    """kubectl's JSON for a healthy namespace in which each app has a pod and a Service, and calls the next app."""
    items = []
    for n in range(apps):
        metadata = {"name": f"app{n}", "namespace": "shop", "resourceVersion": "1", "labels": {"app": f"app{n}"}}
        env = [{"name": "NEXT_URL", "value": f"http://app{(n + 1) % apps}:80"}]
        pod = {"containers": [{"name": "web", "env": env, "ports": [{"containerPort": 8080}]}]}
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        service = {"selector": {"app": f"app{n}"}, "ports": [{"port": 80, "targetPort": 8080}]}
        items.append({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod, "status": ready})
        items.append({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service})
    yield "$ kubectl -n shop get pods,services -o json"
    yield json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def write(path: Path, lines: Iterable[str], size: float = float("inf")) -> Path:
    with path.open("wb") as file:
        for line in lines:
            size -= file.write(line.encode() + b"\n")
            if size <= 0:
                break
    return path


def repeat(path: Path, corpus: Path, times: int) -> Path:
    with path.open("wb") as file:
        for _ in range(times):
            with corpus.open("rb") as source:
                shutil.copyfileobj(source, file)
    return path


def run(work: Work, wrapper: Sequence[str | Path] = ()) -> float:
    """Runs once, and returns the wall time in seconds."""
    start = time.perf_counter()
    cat = subprocess.Popen(["cat", work.piped], stdout=subprocess.PIPE) if work.piped else None
    stdin = cat.stdout if cat else subprocess.DEVNULL
    done = subprocess.run(
        [*wrapper, *work.command], stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    seconds = time.perf_counter() - start
    if cat:
        cat.communicate()
    # 1 is "incidents found" or "no match", and 3 "input incomplete". For xz any of them is a failure.
    if done.returncode not in ((0,) if work.command[0] == "xz" else (0, 1, 3)):
        sys.exit(f"{work.command[0]} exited with {done.returncode}: {done.stderr.decode(errors='replace')}")
    return seconds


def peak_mib(work: Work) -> float:
    """GNU time does the measuring, since a child of Python inherits Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as result:
        run(work, ["time", "-f", "%M", "-o", result.name])
        return int(result.read().split()[-1]) / 1024


def measure(works: Sequence[Work], runs: int) -> list[Timing]:
    """The untimed run for memory fills the page cache. Timed runs alternate, so that noise falls on all alike."""
    peaks = [peak_mib(work) for work in works]
    rounds = [[run(work) for work in works] for _ in range(runs)]
    return [Timing(min(times), statistics.median(times), peak) for times, peak in zip(zip(*rounds), peaks)]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def benchmark(binary: Path, corpus: Path, options: argparse.Namespace, scratch: Path) -> None:
    def compare(name: str, ours: Work, theirs: Work, goal: str) -> Timing:
        timing, yardstick = measure([ours, theirs], options.runs)
        row(name, timing, yardstick, f"{timing.best / yardstick.best:.1f}x", goal, f"{timing.peak_mib:.0f}")
        return timing

    def on_file(name: str, file: Path, goal: str) -> Timing:
        return compare(name, Work([binary, file]), Work([*YARDSTICK, file]), goal)

    version = subprocess.run(["rg", "--version"], capture_output=True, text=True, check=True).stdout.splitlines()[0]
    print(f"{corpus.stat().st_size / MB:.1f} MB, {os.cpu_count()} cores, {version}, {options.runs} runs.")
    print("Times are best / median; results use the best.\n")
    row("Work", "logtriage, ms", "Yardstick, ms", "Result", "Goal / stretch", "Peak, MiB")
    row(*["---"] * 6)

    once = on_file("One file", corpus, "3x / 1x")
    compare("A pipe", Work([binary], corpus), Work([*YARDSTICK, "-"], corpus), "4x / 1.5x")
    on_file("Docker json-file", write(scratch / "wrapped.log", as_json_file(corpus)), "5x / 2x")

    for name, variety in [("A storm, repeated messages", 1), ("A storm, varying pods and addresses", 5000)]:
        storm = write(scratch / "storm.log", filled(FAULTY, variety), corpus.stat().st_size)
        timing, yardstick = measure([Work([binary, storm]), Work([*YARDSTICK, storm])], options.runs)
        speed = f"{storm.stat().st_size / MB / timing.best:.0f} MB/s"
        row(name, timing, yardstick, speed, "100 / 300 MB/s", f"{timing.peak_mib:.0f}")

    if archive := options.archive:
        compare("A .tar.xz, against xz", Work([binary, archive]), Work(["xz", "-T1", "-dc", archive]), "3x / 1.2x")

    [timing] = measure([Work([binary, write(scratch / "objects.json", namespace(5000))])], options.runs)
    row("5,000 pods and their Services", timing, "", f"{timing.best * 1000:.0f} ms", "", f"{timing.peak_mib:.0f}")

    sample = sorted((ROOT / "samples/lab-etcd-quota").iterdir())
    lines = (line for file in sample for line in file.read_text(encoding="utf-8").splitlines())
    paste = write(scratch / "paste.txt", lines, 5000)
    [timing] = measure([Work([binary], paste)], 4 * options.runs)
    row("A 5 KB paste", timing, "", f"{timing.best * 1000:.0f} ms", "40 / 15 ms", f"{timing.peak_mib:.0f}")

    [timing] = measure([Work([binary, repeat(scratch / "tenfold.log", corpus, 10)])], options.runs)
    growth = f"{timing.best / once.best:.1f}x one file"
    row("Ten times the input", timing, "", growth, "11x, same memory", f"{timing.peak_mib:.0f}")


def require(parser: argparse.ArgumentParser, files: Iterable[Path | None], tools: Iterable[str]) -> None:
    for file in files:
        if file and not file.is_file():
            parser.error(f"{file} is not a file")
    for tool in tools:
        if not shutil.which(tool):
            parser.error(f"{tool} is not on the PATH")


def chosen_binary(parser: argparse.ArgumentParser, given: Path | None) -> Path:
    """The one given, or else a fresh release build."""
    require(parser, [given], [] if given else ["cargo"])
    if given:
        return given.resolve()
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/logtriage"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="a plain log file (default: generated from samples/)")
    parser.add_argument("--megabytes", type=float, default=100, help="size of a generated corpus (default: 100)")
    parser.add_argument("--binary", type=Path, help="the logtriage to time (default: a fresh release build)")
    parser.add_argument("--archive", type=Path, help="also time this .tar.xz against xz -T1 -dc")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each command (default: 5)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    require(parser, [options.corpus, options.archive], ["rg", "time", *(["xz"] if options.archive else [])])

    binary = chosen_binary(parser, options.binary)
    with tempfile.TemporaryDirectory(prefix="logtriage-bench-") as folder:
        scratch = Path(folder)
        corpus = options.corpus or write(scratch / "corpus.log", mostly_healthy(), options.megabytes * MB)
        benchmark(binary, corpus, options, scratch)


if __name__ == "__main__":
    main()
