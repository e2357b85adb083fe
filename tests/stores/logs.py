"""Half an hour of a small cluster: healthy traffic with a steady error, the samples, and faults that only rates show."""

import functools
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
SECOND = 10**9
START = int(datetime(2026, 3, 1, 10, tzinfo=UTC).timestamp()) * SECOND
SECONDS = 1800
RANGE = ["--since", "2026-03-01T10:00:00Z", "--until", "2026-03-01T10:30:00Z"]


class Line(NamedTuple):
    time: int
    namespace: str
    pod: str
    container: str
    text: str


def stamp(time: int, digits: int = 9) -> str:
    return f"{datetime.fromtimestamp(time // SECOND, UTC):%Y-%m-%dT%H:%M:%S}.{f'{time % SECOND:09}'[:digits]}Z"


def of_app(app: str, chance: random.Random) -> Iterator[tuple[int, str]]:
    """Whole seconds, so that some lines lie exactly between two minutes."""
    for second in range(SECONDS):
        time, order = START + second * SECOND, chance.getrandbits(40)
        yield time, f'{{"level":"info","msg":"order {order:x} stored","app":"{app}"}}'
        if second % 45 == 7:
            yield time + 1000, f"{stamp(time, 3)} ERROR coupon {order:x} has been used already"
            yield time + 2000, "com.example.CouponException: used"
            yield time + 3000, "\tat com.example.Coupons.redeem(Coupons.java:41)"
        if app == "stock" and second >= 1500:
            yield time + 4000, f'{{"level":"error","msg":"shelf {order:x} is out of step with its ledger"}}'
        if app == "cart" and 600 <= second < 720 and second % 3 == 0:
            yield time + 4000, 'level=error msg="dial tcp 10.96.4.7:5432: connect: connection refused"'


def of_ingress(chance: random.Random) -> Iterator[tuple[int, str]]:
    for second in range(SECONDS):
        status = 502 if second >= 1560 and chance.random() < 0.6 else 200
        when = f"01/Mar/2026:10:{second // 60:02}:{second % 60:02} +0000"
        request = f'10.2.0.{second % 200} - - [{when}] "GET /pay/{second} HTTP/1.1" {status} 90 "-" "shop/1"'
        yield START + second * SECOND, f"{request} 310 0.012 [billing-pay-80] [] 10.4.1.7:8080 90 0.012 {status} a1"


@functools.cache
def lines() -> list[Line]:
    """In order of time, and in written order within one time."""
    chance = random.Random(1)
    found: list[Line] = []
    for app in ["cart", "stock", "search", "search-index", "price"]:
        for pod in [f"{app}-6d4cf56db6-x2x9k", f"{app}-6d4cf56db6-b7m4q"]:
            found += [Line(time, "shop", pod, "app", text) for time, text in of_app(app, chance)]
    found += [Line(time, "edge", "ingress-7f5bf6cc7c-ml9p2", "nginx", text) for time, text in of_ingress(chance)]
    for number, sample in enumerate(sorted(SAMPLES.rglob("*.log"))):
        for place, text in enumerate(sample.read_text().splitlines()):
            # Several lines to a millisecond, as a trace is written.
            time = START + (SECONDS - 40 + place // 5) * SECOND + place * 1000
            found.append(Line(time, f"sample{number}", f"{sample.stem}-0", sample.stem, text))
    # More lines with one timestamp than a page of any store holds.
    for pod in ["import-0", "import-1", "import-2"]:
        found += [Line(START + 900 * SECOND + 5, "batch", pod, "import", f"row {n} copied") for n in range(1800)]
    return sorted(found, key=lambda line: line.time)


def as_files(some: list[Line]) -> dict[str, str]:
    files: dict[str, list[str]] = {}
    for line in some:
        path = f"logs/{line.namespace}/{line.pod}/{line.container}.log"
        files.setdefault(path, []).append(f"{stamp(line.time)} {line.text}\n")
    return {path: "".join(texts) for path, texts in files.items()}
