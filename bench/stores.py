#!/usr/bin/env python3
"""Prints the time, memory and share of lines fetched of `logtriage query clickhouse`, as a Markdown table.

Each table holds an hour of logs with the same outage. Fails unless that outage, with all its lines, is the only incident.
Needs GNU time, and a Python with chdb-core, such as the one that tests/stores/run installs.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests/stores"))
clickhouse, serving = importlib.import_module("clickhouse"), importlib.import_module("serving")

START = "toDateTime64('2026-03-01 10:00:00', 9, 'UTC')"
RANGE = ["--since", "2026-03-01T10:00:00Z", "--until", "2026-03-01T11:00:00Z"]
WORKLOADS, REPLICAS = 50, 4
OUTAGE_LINES = 2400


def insert(table: str, time: str, workload: str, body: str, rows: int) -> str:
    pod = f"concat(service, '-6d4cf56db6-x2x9', ['b', 'c', 'd', 'f'][1 + number % {REPLICAS}])"
    return f"""
        INSERT INTO {table} (Timestamp, ServiceName, Body, ResourceAttributes)
        WITH addMicroseconds({START}, {time}) AS at, concat('app', toString({workload})) AS service,
            lower(hex(sipHash128(number))) AS id, cityHash64(number) % 1000 AS dice,
            ['cart', 'order', 'invoice', 'stock', 'price', 'parcel', 'coupon'][1 + intHash32(number) % 7] AS noun,
            formatDateTime(at, '%FT%T.%fZ') AS iso
        SELECT at, service, {body},
            map('k8s.namespace.name', 'shop', 'k8s.pod.name', {pod}, 'k8s.container.name', 'app')
        FROM numbers({rows})"""


def fill(engine: Any, table: str, lines: int) -> None:
    """Every line has an id of its own. Three in 1,000 are steady errors or warnings, and one workload logs requests."""
    healthy = """multiIf(
        dice < 2, concat('{"level":"error","ts":"', iso, '","msg":"', noun, ' was not found","trace":"', id, '"}'),
        dice < 3, concat('time="', iso, '" level=warning msg="slow ', noun, ' lookup" trace=', id),
        service = 'app0', concat('10.2.0.7 - - [', formatDateTime(at, '%d/%b/%Y:%T'), ' +0000] "GET /', noun, '/', id,
            ' HTTP/1.1" ', if(dice < 8, '404', '200'), ' 512 "-" "shop/1" 0.012'),
        dice < 500, concat('{"level":"info","ts":"', iso, '","caller":"api/', noun, '.go:88","msg":"', noun,
            ' stored","trace":"', id, '"}'),
        concat(iso, ' INFO  [worker-3] c.e.shop.Billing - ', noun, ' ', id, ' queued for delivery'))"""
    outage = """concat('time="', iso, '" level=error msg="write /var/lib/ledger/', id, ': no space left on device"')"""
    engine.run(clickhouse.OTEL_TABLE.format(name=table))
    rest = lines - OUTAGE_LINES
    workload = f"intDiv(number, {REPLICAS}) % {WORKLOADS}"
    engine.run(insert(table, f"intDiv(number * 3600000000, {rest})", workload, healthy, rest))
    # Each replica of one workload fails once a second for the last ten minutes.
    engine.run(insert(table, f"3000000000 + intDiv(number * 600000000, {OUTAGE_LINES})", "7", outage, OUTAGE_LINES))


def measure(logtriage: str, url: str, table: str, lines: int) -> tuple[float, float, float]:
    """Seconds in all, the client's own seconds of CPU, and its peak memory in MiB."""
    command = [logtriage, "query", "clickhouse", "--no-config", "--url", url, "--table", table, *RANGE]
    command += ["--timeout", "900", "-o", "json"]
    start = time.monotonic()
    done = subprocess.run(["time", "-f", "%U %S %M", *command], capture_output=True, text=True, check=False)
    seconds = time.monotonic() - start
    if done.returncode != 1:
        sys.exit(f"exit code {done.returncode}: {done.stderr}{done.stdout[:2000]}")
    report = json.loads(done.stdout)
    found = [(incident["id"], incident["count"]) for incident in report["incidents"]]
    is_whole = report["coverage"]["lines"] == lines and not any(
        it["incomplete"] for it in report["coverage"]["skipped"]
    )
    if [count for _, count in found] != [OUTAGE_LINES] or not is_whole:
        sys.exit(f"wrong report: {found} {report['coverage']}")
    user, system, kib = map(float, done.stderr.split()[-3:])
    return seconds, user + system, kib / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logtriage", nargs="?", default=str(ROOT / "target/release/logtriage"))
    parser.add_argument("--lines", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print("| Lines | Text | Fetched | Share | Time | ClickHouse's CPU | Client's CPU | Client's memory |")
    print("|---:|---:|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        engine = clickhouse.ClickHouse(folder)
        server = serving.Server(engine.answer)
        for lines in args.lines:
            table = f"logs_{lines}"
            fill(engine, table, lines)
            engine.run(f"SYSTEM STOP MERGES {table}")
            size = float(json.loads(engine.run(f"SELECT sum(length(Body)) AS bytes FROM {table}"))["bytes"])
            runs = []
            for _ in range(args.runs):
                engine.lines_sent, before = 0, time.process_time()
                runs.append((*measure(args.logtriage, server.url, table, lines), time.process_time() - before))
            seconds, client, memory, store = map(statistics.median, zip(*runs, strict=True))
            fetched = f"{engine.lines_sent:,} | {engine.lines_sent / lines:.2%}"
            times = f"{seconds:.1f} s | {store:.1f} s | {client:.2f} s"
            print(f"| {lines:,} | {size / 1e6:,.0f} MB | {fetched} | {times} | {memory:.0f} MiB |", flush=True)
        server.close()
        engine.close()


if __name__ == "__main__":
    main()
