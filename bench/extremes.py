"""Inputs at and past the limits."""

from __future__ import annotations

import gzip
import io
import itertools
import json
import lzma
import random
import tarfile
import tomllib
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping

from run import NAME_LETTERS, ROOT, mostly_healthy

Json = Mapping[str, object]

MANY = 500_000
KLOG = "E0301 10:00:00.000001       1 sync.go:10]"
REFUSED = "dial tcp 10.0.0.7:5432: connect: connection refused"
TABLE = "$ kubectl -n shop get pods\nNAME   READY   STATUS             RESTARTS   AGE\n"
YAML_LIST = "apiVersion: v1\nitems:\n"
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


def wide_xz(content: bytes, mib: int = 64) -> bytes:
    """The window of `xz -9`, without its effort."""
    return lzma.compress(content, filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": mib << 20}])


def crowded_bundle() -> bytes:
    return tar([("pods.txt", failing_rows(38_000)), ("long.log", long_log()), *logs(45_000)])


def several_limits() -> bytes:
    large = [("pods.txt", failing_rows(MANY)), ("errors.log", distinct_errors()), ("all.log", every_signature(150))]
    return tar(itertools.chain(large, logs(250_000)))


def bundle_logs(count: int) -> Iterator[tuple[str, bytes]]:
    """With paths as long as a must-gather's."""
    root = f"must-gather.local/registry-example-release-sha256-{'0f' * 32}/namespaces"
    for number, name in enumerate(words(count)):
        path = f"{root}/tenant-{number // 100}/pods/{name}-6d5f7c9b8d-x2x9k/app/app/logs/current.log"
        yield path, f"{KLOG} {name}: {REFUSED}\n".encode()


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as archive:
        for name, content in files:
            archive.writestr(name, content)
    return stored.getvalue()


def listing(items: Iterable[Json]) -> bytes:
    return json.dumps({"apiVersion": "v1", "items": list(items), "kind": "List"}, indent=1).encode() + b"\n"


def resource(kind: str, name: str, spec: Json, status: Json | None = None) -> Json:
    metadata = {"name": name, "namespace": "shop", "resourceVersion": "1"}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status or {}}


def long_events() -> bytes:
    rows = (f"2m   Warning   Unhealthy   pod/{{name}}   Readiness probe failed: {n} {'x' * 600}\n" for n in range(12))
    return each(5000, "".join(rows), "LAST SEEN   TYPE   REASON   OBJECT   MESSAGE\n")


def crowded_specs() -> bytes:
    env = [{"name": f"{name.upper()}_ADDR", "value": f"{name}:80"} for name in words(1200)]
    containers = [{"name": f"c{n}", "env": env[60 * n : 60 * n + 60]} for n in range(20)]
    template: Json = {"template": {"spec": {"containers": containers}}}
    return listing(resource("Deployment", name * 48, template) for name in words(300))


def shared_spec() -> bytes:
    """What is said of each replica repeats its template."""
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in words(3000)]
    spec = {"containers": [{"name": "app"}], "volumes": volumes, "nodeSelector": dict.fromkeys(words(1000), "x" * 60)}
    node = resource("Node", "a", {}, {"conditions": [{"type": "Ready", "status": "True"}]})
    suffixes = itertools.islice(itertools.product(NAME_LETTERS, repeat=5), 5000)
    rows = "".join(f"web-6d5f7c9b8d-{''.join(suffix)}   0/1     Pending   0   3h\n" for suffix in suffixes)
    return listing([node, resource("Deployment", "web", {"template": {"spec": spec}})]) + (TABLE + rows).encode()


def many_callers() -> bytes:
    """Each caller names other Services, and fails without saying which."""
    services = list(words(200))

    def pod(name: str, app: str, called: Iterable[str] = ()) -> Json:
        env = [{"name": f"{service.upper()}_ADDR", "value": f"{service}:80"} for service in called]
        made = resource("Pod", name, {"containers": [{"name": "app", "env": env}]}, {"phase": "Running"})
        return {**made, "metadata": {"name": name, "namespace": "shop", "resourceVersion": "1", "labels": {"app": app}}}

    chance = random.Random(1)
    objects = [
        *(resource("Service", name, {"selector": {"app": name}, "ports": [{"port": 80}]}) for name in services),
        *(pod(f"{service}{name * 20}", service) for service in services for name in words(32)),
        *(pod(f"from{name}", "caller", chance.sample(services, 60)) for name in words(1000)),
    ]
    failure = "$ kubectl -n shop logs from{name}\n" + KLOG + " java.net.ConnectException: Connection refused\n"
    return listing(objects) + each(1000, failure)


def alike(count: int, text: str) -> Iterator[tuple[str, bytes]]:
    return ((f"logs/{name}.log", text.encode()) for name in words(count))


def everything() -> bytes:
    parts = [
        ("pods.txt", failing_rows(60_000)),
        ("events.txt", long_events()),
        ("errors.log", distinct_errors()),
        ("all.log", every_signature(50)),
        ("wide.log", each(60, f"{KLOG} {{name}} {'x' * 1_000_000} {REFUSED}\n")),
        ("long.log", long_log()),
    ]
    return tar(itertools.chain(bundle_logs(120_000), parts, logs(120_000)))


INPUTS: dict[str, Callable[[], bytes]] = {
    "A line of 300 MB": lambda: b"x" * 300_000_000,
    "JSON a million deep": lambda: b'{"a":' * 1_000_000 + b"1" + b"}" * 1_000_000,
    "16 GiB in three layers of gzip": bomb,
    "500,000 distinct errors": distinct_errors,
    "500,000 log lines about different pods": lambda: each(MANY, f"[pod/{{name}}/app] {KLOG} {REFUSED}\n"),
    "500,000 commands in one transcript": lambda: each(MANY, f"$ kubectl logs {{name}}\n{KLOG} {REFUSED}\n"),
    "500,000 failing pods in a table": lambda: failing_rows(MANY),
    "250,000 files in a tar": lambda: tar(logs(250_000)),
    "250,000 files with long paths in a zip": lambda: zipped(bundle_logs(250_000)),
    "60,000 long events": long_events,
    "1,000 pods with names of 100 KB": lambda: each(1000, f"{{name}}{'x' * 100_000}  0/1  Error  9  3h\n", TABLE),
    "Objects of a million values each": lambda: each(20, f"- kind: Pod\n  a: [{'0,' * 10**6}]\n", YAML_LIST),
    "360,000 addresses in variables": crowded_specs,
    "5,000 Pending replicas with 3,000 claims and 1,000 node labels": shared_spec,
    "1,000 callers of 60 Services each, before 6,400 workloads": many_callers,
    "Every signature, for each of 150 pods": lambda: every_signature(150),
    "60,000 failing pods in YAML": lambda: each(60_000, POD, YAML_LIST),
    "249,000 files and 38,000 failing pods, just within both limits": lambda: tar(
        [("pods.txt", failing_rows(38_000)), *logs(249_000)]
    ),
    "A long log in `xz -9`": lambda: wide_xz(long_log()),
    "`xz -9` inside `xz -9`, both windows full": lambda: wide_xz(
        tar([("a.log", long_log()), ("b.log.xz", wide_xz(long_log()))])
    ),
    "45,000 files, 38,000 failing pods and a long log in `xz -9`": lambda: wide_xz(crowded_bundle()),
    "The same in `xz -8`": lambda: wide_xz(crowded_bundle(), 32),
    "Past the limits on files, objects, templates and incidents at once": several_limits,
    "Past those and the budget, with long lines, in `xz -9`": lambda: wide_xz(everything()),
}

FOLLOWED: dict[str, Callable[[], Iterable[tuple[str, bytes]]]] = {
    "4,000 logs that end in 40 KB of stack trace": lambda: alike(
        4000, f"{KLOG} {REFUSED}\n" + "\tat shop.cart.Cart.total(Cart.java:41)\n" * 1000
    ),
    "4,000 logs that end within a line of 8 KB": lambda: alike(4000, f"{KLOG} {'x' * 8000}"),
    "300 logs with a command line of 900 KB": lambda: alike(300, f"$ run {'x' * 900_000}\n"),
    "1,000 logs in which stern announces 2,000 pods": lambda: alike(1000, each(2000, "+ {name} \u203a app\n").decode()),
    "60,000 logs with long paths": lambda: bundle_logs(60_000),
    "19,000 logs, 38,000 failing pods and a long log in `xz -9`": lambda: [
        ("a-pods.txt", failing_rows(38_000)),
        *bundle_logs(19_000),
        ("old.log.xz", wide_xz(long_log())),
    ],
}
