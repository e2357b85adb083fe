"""The real ClickHouse engine: the same verdict from a part of the lines, and the commands that build on a query."""

import json
import tarfile
import tempfile
from pathlib import Path

from clickhouse import OTEL_TABLE, ClickHouse, is_read
from serving import Reply, Request
from support import Json, StoreTest, gaps, verdict

import logs

KUBECTL = """#!/bin/sh
echo "$*" >>"$HOME/calls"
case "$*" in
*"get pods"*) cat "$HOME/pods.json" ;;
config*) ;;
*) echo '{"apiVersion": "v1", "kind": "List", "items": []}' ;;
esac
"""


def row(line: logs.Line) -> Json:
    names = {"k8s.namespace.name": line.namespace, "k8s.pod.name": line.pod, "k8s.container.name": line.container}
    app = line.pod.rsplit("-", 2)[0]
    time = logs.stamp(line.time).replace("T", " ").rstrip("Z")
    return {
        "Timestamp": time,
        "ServiceName": app,
        "Body": line.text,
        "ResourceAttributes": names | {"k8s.pod.label.app": app},
    }


def busy_access_log(slow_from: int, failing: range) -> list[logs.Line]:
    def line(number: int) -> logs.Line:
        second = number // 60
        status = 503 if second in failing and number % 2 else 404 if number % 97 == 0 else 200
        text = f"level=info msg=served method=GET path=/item/{number} status={status}"
        took = 2500 if second >= slow_from else 12
        return logs.Line(logs.START + number * logs.SECOND // 60, "shop", "api-0", "api", f"{text} duration={took}ms")

    return [line(number) for number in range(60 * logs.SECONDS)]


class Engine(StoreTest):
    store = "clickhouse"
    engine: ClickHouse
    data: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.data = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.engine = ClickHouse(str(cls.data / "engine"))
        cls.addClassCleanup(cls.engine.close)
        cls.engine.run("SET session_timezone = 'UTC'")
        cls.load("otel_logs", [row(line) for line in logs.lines()])

    @classmethod
    def load(cls, table: str, rows: list[Json]) -> None:
        cls.engine.run(OTEL_TABLE.format(name=table))
        # In several parts, which end inside one timestamp.
        for start in range(0, len(rows), 13_000):
            (cls.data / "rows").write_text("".join(json.dumps(each) + "\n" for each in rows[start : start + 13_000]))
            cls.engine.run(f"INSERT INTO {table} FROM INFILE '{cls.data}/rows' FORMAT JSONEachRow")

    def setUp(self) -> None:
        super().setUp()
        self.server = self.serve(self.engine.answer)
        self.engine.lines_sent = 0

    def test_quiet_lines_come_as_counts_and_are_saved(self) -> None:
        report = self.assert_same_verdict("--save", "saved.tar.gz")
        self.assertLess(self.engine.lines_sent, len(logs.lines()) / 4)
        quiet = len(logs.lines()) - self.engine.lines_sent
        self.assertIn(f"{quiet} quiet lines out of {len(logs.lines())}", report["coverage"]["skipped"][0]["reason"])
        self.assertEqual(verdict(json.loads(self.run_logtriage("-o", "json", "saved.tar.gz").stdout)), verdict(report))
        self.assertTrue(all(request.parameters["readonly"] == "2" for request in self.server.requests[1:]))

    def test_all_lines(self) -> None:
        self.assert_same_lines("--all-lines")

    def test_only_quiet_lines_are_clear(self) -> None:
        done = self.query("--filter", "Body LIKE '%stored%' OR Body LIKE 'row %' -- a comment")
        self.assertEqual((done.returncode, self.engine.lines_sent), (0, 0), done.stdout)

    def test_scope(self) -> None:
        self.assert_scope_is_pushed_down()

    def test_too_large_a_job(self) -> None:
        self.assert_narrows("--all-lines")

    def test_large_access_logs(self) -> None:
        for table, lines in [
            ("slow", busy_access_log(1680, range(0))),
            ("failed", busy_access_log(1800, range(840, 900))),
        ]:
            self.load(table, [row(line) for line in lines])
            self.engine.lines_sent = 0
            reports = [self.report("--table", table), self.from_files(lines)]
            ours, expected = ([(it["id"], it["status"], it["count"]) for it in each["incidents"]] for each in reports)
            self.assertEqual((ours, len(ours)), (expected, 1))
            self.assertLess(self.engine.lines_sent, len(lines) / 2)

    def test_level_and_exception_outside_the_body(self) -> None:
        attributes = {
            "exception.message": "no shelf",
            "exception.stacktrace": "Shelf\n\tat shop.Shelf.find(Shelf.java:3)",
        }
        entry = {"Timestamp": "2026-03-01 10:00:00", "ServiceName": "shelves", "SeverityText": "ERROR"}
        self.load("sdk", [entry | {"Body": "lookup went wrong", "LogAttributes": attributes}])
        example = self.report("--table", "sdk")["unexplained"][0]["example"]
        self.assertIn("lookup went wrong: no shelf", example["text"])

    def test_other_tables_and_columns(self) -> None:
        self.engine.run(
            "CREATE VIEW `own logs` AS SELECT toDateTime(Timestamp) AS at, toNullable(Body) AS said, "
            "ResourceAttributes AS tags FROM otel_logs"
        )
        self.assert_fails(self.query("--table", "x; DROP TABLE otel_logs"), "The tables are: .*default.otel_logs")
        self.assert_fails(self.query("--table", "own logs"), "--time-field. The fields are: at, said, tags")
        fields = ["--time-field", "at", "--text-field", "said", "--pod-field", "tags['k8s.pod.name']"]
        report = self.report("--table", "default.own logs", *fields, "--namespace-field", "tags.k8s.namespace.name")
        self.assertEqual((gaps(report), report["coverage"]["lines"]), ("", len(logs.lines())))
        self.assert_fails(self.query("--filter", "Absent = 1"), "Absent")

    def end_reads_with(self, ending: bytes, is_cut: bool = False) -> None:
        def spoil(request: Request) -> Reply:
            rows = self.engine.answer(request).body.splitlines(keepends=True)
            return Reply(200, b"".join(rows[:-5]) + ending, is_cut=is_cut)

        self.server.fault = lambda request: spoil(request) if is_read(request) else None

    def test_an_error_after_http_200(self) -> None:
        error = b"Code: 241. DB::Exception: Memory limit exceeded"
        for ending, is_cut, words in [
            (error + b"\n", False, "Memory limit"),
            (b'{"exception": "' + error + b'"}\n', False, "Memory limit"),
            (
                b"\r\n__exception__\r\nabcdefgh\r\n" + error + b"\n48 abcdefgh\r\n__exception__\r\n",
                True,
                "Memory limit",
            ),
            (b"", True, "broke off"),
            (b"", False, "were counted, but only"),
        ]:
            self.end_reads_with(ending, is_cut)
            self.assert_gap(words)

    def test_quiet_lines_show_no_recovery_where_the_errors_did_not_come(self) -> None:
        self.end_reads_with(b"", is_cut=True)
        self.assertLess(self.report()["coverage"]["lines"], len(logs.lines()) / 4)

    def test_a_server_that_cannot_match_gives_every_line(self) -> None:
        refusal = Reply(400, b"Code: 446. DB::Exception: Hyperscan functions are disabled")
        self.server.fault = lambda request: refusal if "multiMatchAny" in request.body else None
        self.assert_same_lines()

    def test_ctrl_c(self) -> None:
        self.interrupt_at(is_read)

    def test_show_and_timeline(self) -> None:
        key = next(each["key"] for each in self.report("--save", "saved.tar.gz")["incidents"] if "5432" in str(each))
        for done in [self.query("--show", key), self.run_logtriage("show", key, "saved.tar.gz")]:
            self.assertEqual((done.returncode, done.stdout.count("connect: connection refused")), (0, 80), done.stderr)
            self.assertIn("stored", done.stdout)
        self.assertIn("10:25:00", self.query("--timeline").stdout)

    def test_baseline(self) -> None:
        times = ["--since", "2026-03-01T10:25:00Z", "--until", "2026-03-01T10:30:00Z", "deploy/stock"]
        for baseline, code in [("10m", 1), ("2026-03-01T10:05:00Z", 1), ("1s", 0), ("1d", 2)]:
            self.assertEqual(self.query(*times, "--baseline", baseline).returncode, code, baseline)
        self.query(*times, "--save", "saved.tar.gz")
        self.assertEqual(self.query(*times, "--baseline", "saved.tar.gz").returncode, 0)

    def test_objects_from_the_cluster(self) -> None:
        waiting = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "registry.example/mail:9"'}
        statuses = [{"name": "app", "ready": False, "state": {"waiting": waiting}}]
        statuses.append({"name": "proxy", "ready": True, "state": {"running": {}}})
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "mail-0", "namespace": "shop"}}
        pods = [pod | {"status": {"phase": "Pending", "containerStatuses": statuses}}]
        (self.folder / "pods.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": pods}))
        (self.folder / "kubectl").write_text(KUBECTL)
        (self.folder / "kubectl").chmod(0o755)
        self.environment["PATH"] = f"{self.folder}:{self.environment['PATH']}"
        incidents = str(self.report("-n", "shop", "--cluster", "--save", "saved.tar.gz")["incidents"])
        self.assertTrue("mail:9" in incidents and "out of step" in incidents, incidents)
        self.assertNotRegex((self.folder / "calls").read_text(), r"\blogs\b")
        with tarfile.open(self.folder / "saved.tar.gz") as archive:
            self.assertLessEqual({"objects", "logs"}, {name.split("/")[0] for name in archive.getnames()})
