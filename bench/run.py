#!/usr/bin/env python3
"""Prints logtriage's time and memory on generated logs, access logs and clusters, as a Markdown table.

Fails if the one fault in an input is not reported, or if any of the input is left unread.
Needs GNU time and ripgrep, and about 2 GB in the temporary folder.
"""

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
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
GREP = ["rg", "--no-config", "-uuu", "-c", "-i", "error|fail|fatal|panic"]
START = datetime(2026, 3, 1, tzinfo=UTC)
CREATED, NOW = "2026-03-01T09:00:00Z", "2026-03-01T10:00:00Z"
NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
NOUNS = ["cart", "order", "invoice", "stock", "price", "user", "token", "parcel", "review", "coupon", "refund"]
VERBS = ["stored", "loaded", "queued", "checked", "sent", "merged", "renewed", "listed", "indexed", "closed"]

# Each holds a random id, so no two lines are alike even with their digits masked.
ROUTINE = [
    'I{klog}       1 httplog.go:132] "HTTP" verb="GET" URI="/api/v1/{noun}s/{pod}" audit-ID="{id}" resp=200',
    'I{klog}       1 sync.go:679] "Finished syncing" kind="{noun}" key="shop/{pod}" uid="{id}" duration="41µs"',
    '{{"level":"info","ts":"{iso}","caller":"api/{noun}.go:88","msg":"{noun} {verb}","peer":"{ip}","trace":"{id}"}}',
    'time="{iso}" level=info msg="{noun} {verb}" client={ip} path=/{noun}/{id} status=200',
    "{iso} INFO  [worker-3] c.e.shop.Billing - {noun} {id} {verb} for {pod}",
]
OCCASIONAL = [
    'time="{iso}" level=warning msg="slow {noun} lookup" trace={id}',
    '{{"level":"error","ts":"{iso}","msg":"{noun} was not {verb}","trace":"{id}"}}',
    "I{klog}       1 request.go:700] Waited for 1.1s due to client-side throttling, not priority and fairness: {id}",
]
LOG_FAULT = 'time="{iso}" level=error msg="write /var/lib/ledger/{id}: no space left on device"'
PASTE_FAULT = "flag provided but not defined: -metrics-path"
BAD_SERVICE = "misrouted"
# The default format of ingress-nginx.
ACCESS_LINE = (
    '{client} - - [{time}] "GET /api/{noun}s/{item} HTTP/1.1" {status} {size} "-" "Mozilla/5.0 (X11; Linux x86_64)" '
    "412 {took:.3f} [shop-{noun}-8080] [] {backend}:8080 {size} {took:.3f} {status} {id}"
)
FAILING_UPSTREAM = "refund"

# The proportions of the largest cluster that Kubernetes supports: 150,000 pods on 5,000 nodes.
PODS_PER_NODE = 30
PODS_PER_APP = 10
APPS_PER_NAMESPACE = 15
EVENTS_PER_POD = 1_000_000 / 150_000
LOGS_PER_POD = 100_000 / 150_000
EVENTS = [
    ("Scheduled", "Successfully assigned the pod to a node"),
    ("Pulled", 'Container image "registry.example/web:1" already present on machine'),
    ("Created", "Created container web"),
    ("Started", "Started container web"),
]


def suffix(number: int) -> str:
    """Five characters like those that Kubernetes adds to a name, different for each number."""
    return "".join(NAME_LETTERS[number // len(NAME_LETTERS) ** place % len(NAME_LETTERS)] for place in range(5))


def address(number: int) -> str:
    return f"10.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"


def log_lines(rare: Sequence[str] = OCCASIONAL) -> Iterator[str]:
    """Endless lines with rising times. One in fifty is of the `rare` formats."""
    chance = random.Random(1)
    pods = [f"web-6d5f7c9b8d-{suffix(number)}" for number in range(500)]
    for second in itertools.count():
        now = START + timedelta(seconds=second)
        klog, iso = f"{now:%m%d %H:%M:%S}", f"{now:%Y-%m-%dT%H:%M:%S}"
        for place in range(500):
            yield chance.choice(ROUTINE if place % 50 else rare).format(
                klog=f"{klog}.{place * 2000:06}",
                iso=f"{iso}.{place * 2000:06}Z",
                id=f"{chance.getrandbits(128):032x}",
                noun=chance.choice(NOUNS),
                verb=chance.choice(VERBS),
                pod=chance.choice(pods),
                ip=address(chance.getrandbits(12)),
            )


def write_log(path: Path, size: float) -> None:
    """A log whose disk fills up in the last hundredth."""
    formats = list(OCCASIONAL)
    with path.open("wb") as file:
        written = 0
        for line in log_lines(formats):
            written += file.write(line.encode() + b"\n")
            if written >= size:
                return
            if written >= 0.99 * size and LOG_FAULT not in formats:
                formats.append(LOG_FAULT)


def write_access_log(path: Path, size: float) -> None:
    """500 requests a second. One upstream answers 502 in the last tenth."""
    chance = random.Random(1)
    with path.open("wb") as file:
        for number in itertools.count():
            if (written := file.tell()) >= size:
                return
            noun = chance.choice(NOUNS)
            line = ACCESS_LINE.format(
                client=address(chance.getrandbits(24)),
                time=f"{START + timedelta(seconds=number // 500):%d/%b/%Y:%H:%M:%S %z}",
                noun=noun,
                item=chance.getrandbits(24),
                status=502 if noun == FAILING_UPSTREAM and written >= 0.9 * size else 200,
                size=chance.randrange(100, 9000),
                took=chance.uniform(0.002, 0.08),
                backend=address(NOUNS.index(noun) * 4 + chance.randrange(4)),
                id=f"{chance.getrandbits(128):032x}",
            )
            file.write(line.encode() + b"\n")


def api_object(kind: str, namespace: str | None, name: str, labels: Json, **fields: Any) -> Json:
    metadata = {"name": name, "labels": labels, "resourceVersion": "1", "creationTimestamp": CREATED}
    if namespace:
        metadata["namespace"] = namespace
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


def write_list(path: Path, kind: str, items: Iterable[Json]) -> None:
    path.write_text(json.dumps({"kind": f"{kind}List", "apiVersion": "v1", "items": list(items)}, indent=4))


def ready() -> list[Json]:
    return [{"type": "Ready", "status": "True", "lastTransitionTime": CREATED}]


def pod(namespace: str, app: str, callee: str, number: int) -> Json:
    container = {
        "name": "web",
        "image": "registry.example/web:1",
        "env": [{"name": "NEXT_URL", "value": f"http://{callee}:80"}],
        "ports": [{"containerPort": 8080}],
    }
    running = {"name": "web", "ready": True, "restartCount": 0, "state": {"running": {"startedAt": CREATED}}}
    spec = {"nodeName": f"node-{number // PODS_PER_NODE}", "containers": [container]}
    status = {"phase": "Running", "podIP": address(number), "conditions": ready(), "containerStatuses": [running]}
    return api_object("Pod", namespace, f"{app}-6d5f7c9b8d-{suffix(number)}", {"app": app}, spec=spec, status=status)


def service(namespace: str, app: str) -> Json:
    port = {"port": 80, "targetPort": 8081 if app == BAD_SERVICE else 8080}
    return api_object("Service", namespace, app, {}, spec={"selector": {"app": app}, "ports": [port]})


def events(namespace: str, pods: Sequence[Json]) -> Iterator[Json]:
    for number in range(round(len(pods) * EVENTS_PER_POD)):
        name = pods[number % len(pods)]["metadata"]["name"]
        reason, message = EVENTS[number // len(pods) % len(EVENTS)]
        about = {"kind": "Pod", "namespace": namespace, "name": name}
        fields = {"involvedObject": about, "type": "Normal", "reason": reason, "message": message}
        yield api_object("Event", namespace, f"{name}.{number:x}", {}, lastTimestamp=CREATED, **fields)


def write_namespace(folder: Path, first_pod: int, has_fault: bool, lines: Iterator[str]) -> None:
    """Each app calls the next. With `has_fault`, the second one's Service has the wrong target port."""
    namespace = folder.name
    apps = [BAD_SERVICE if has_fault and place == 1 else f"app{place}" for place in range(APPS_PER_NAMESPACE)]
    pods = [
        pod(namespace, app, apps[(place + 1) % len(apps)], first_pod + place * PODS_PER_APP + replica)
        for place, app in enumerate(apps)
        for replica in range(PODS_PER_APP)
    ]
    folder.mkdir()
    write_list(folder / "pods.json", "Pod", pods)
    write_list(folder / "services.json", "Service", (service(namespace, app) for app in apps))
    write_list(folder / "events.json", "Event", events(namespace, pods))
    refused = f'time="{NOW}" level=error msg="dial tcp {BAD_SERVICE}:80: connect: connection refused"'
    for place, writer in enumerate(pods[: round(len(pods) * LOGS_PER_POD)]):
        name = writer["metadata"]["name"]
        log = list(itertools.islice(lines, 10)) + [refused] * (20 if has_fault and place < PODS_PER_APP else 0)
        marker = f"logs for container web of pod {namespace}/{name} ===="
        (folder / name).mkdir()
        (folder / name / "logs.txt").write_text("\n".join([f"==== START {marker}", *log, f"==== END {marker}\n"]))


def write_cluster(folder: Path, pods: int) -> None:
    """In the layout of `kubectl cluster-info dump --output-directory`."""
    folder.mkdir()
    names = (f"node-{number}" for number in range(pods // PODS_PER_NODE))
    nodes = (api_object("Node", None, name, {}, spec={}, status={"conditions": ready()}) for name in names)
    write_list(folder / "nodes.json", "Node", nodes)
    starts, lines = range(0, pods, PODS_PER_APP * APPS_PER_NAMESPACE), log_lines(ROUTINE)
    for start in starts:
        write_namespace(folder / f"team-{start:06}", start, start == starts[-1], lines)


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: bytes


def run(command: Sequence[str | Path]) -> Run:
    """GNU time measures the memory, since a child of Python inherits Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        timed = ["time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)]
        done = subprocess.run(timed, capture_output=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode not in (0, 1):
            sys.exit(f"{command[0]} exited with {done.returncode}: {done.stderr.decode(errors='replace')}")
        user, system, peak_kib = map(float, usage.read().split()[-3:])
    return Run(seconds, user + system, peak_kib / 1024, done.stdout)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def measure(name: str, binary: Path, path: Path, fault: str, runs: int, flags: Sequence[str] = ()) -> None:
    """`fault` is a word that an open incident's summary must hold."""
    pairs = [(run([binary, "-o", "json", *flags, path]), run([*GREP, path])) for _ in range(runs)]
    report = json.loads(pairs[0][0].output)
    if not any(fault in incident["summary"] and incident["status"] != "recovered" for incident in report["incidents"]):
        sys.exit(f"{name}: no open incident names {fault}")
    if gaps := [skipped["reason"] for skipped in report["coverage"]["skipped"] if skipped["incomplete"]]:
        sys.exit(f"{name}: not all was read: {gaps}")
    row(
        name,
        f"{report['coverage']['bytes'] / 1e6:,.0f}",
        f"{statistics.median(ours.seconds for ours, _ in pairs):.2f}",
        f"{statistics.median(ours.cpu_seconds for ours, _ in pairs):.2f}",
        f"{max(ours.peak_mib for ours, _ in pairs):,.0f}",
        f"{statistics.median(grep.seconds for _, grep in pairs):.2f}",
    )


def release_build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/logtriage"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the logtriage to time (default: a fresh release build)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, as in 0.01 for a quick try")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many runs is given (default: 3)")
    options = parser.parse_args()
    if options.runs < 1 or options.scale < 0.01:
        parser.error("--runs must be at least 1, and --scale at least 0.01")
    for tool in ["rg", "time"]:
        if not shutil.which(tool):
            parser.error(f"{tool} is not on the PATH")
    binary = options.binary.resolve() if options.binary else release_build()

    row("Input", "MB", "Seconds", "CPU seconds", "Peak memory, MiB", "ripgrep, seconds")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory(prefix="logtriage-bench-") as scratch:
        log, cluster = Path(scratch, "app.log"), Path(scratch, "cluster")
        log.write_text("\n".join([*itertools.islice(log_lines(), 30), PASTE_FAULT, ""]))
        measure("A paste of 31 lines", binary, log, "-metrics-path", options.runs)
        for megabytes in [100 * options.scale, 1000 * options.scale]:
            write_log(log, megabytes * 1e6)
            measure(f"A log of {megabytes:,.0f} MB", binary, log, "/var/lib/ledger", options.runs)
        for threads, words in [("1", "one thread"), ("2", "two threads")]:
            measure(f"The same on {words}", binary, log, "/var/lib/ledger", options.runs, ["--threads", threads])
        write_access_log(log, 100e6 * options.scale)
        measure(f"An access log of {100 * options.scale:,.0f} MB", binary, log, FAILING_UPSTREAM, options.runs)
        log.unlink()
        for pods in [round(15_000 * options.scale), round(150_000 * options.scale)]:
            write_cluster(cluster, pods)
            measure(f"A cluster of {pods:,} pods", binary, cluster, BAD_SERVICE, options.runs)
            shutil.rmtree(cluster)


if __name__ == "__main__":
    main()
