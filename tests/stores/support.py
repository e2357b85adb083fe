"""Runs logtriage, and compares what it makes of a store with what it makes of the same logs in files."""

import json
import os
import signal
import ssl
import subprocess
import tarfile
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from serving import Reply, Request, Server

import logs

Json = dict[str, Any]
Done = subprocess.CompletedProcess[str]
VERDICT = ["id", "key", "status", "severity", "confidence", "count", "first_seen", "last_seen", "subjects", "impact"]


def verdict(report: Json) -> Json:
    def brief(incident: Json) -> Json:
        symptoms = [(each["id"], each["count"]) for each in incident["symptoms"]]
        return {"symptoms": symptoms} | {key: incident[key] for key in VERDICT}

    return {
        "incidents": [brief(each) for each in report["incidents"]],
        "notes": [brief(each) for each in report["notes"]],
        "unexplained": [(each["template"], each["count"]) for each in report["unexplained"]],
        "coverage": [report["coverage"][key] for key in ["files", "lines", "first_seen", "last_seen"]],
    }


def gaps(report: Json) -> str:
    return "\n".join(each["reason"] for each in report["coverage"]["skipped"] if each["incomplete"])


class StoreTest(unittest.TestCase):
    store: str
    server: Server
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {"HOME": str(self.folder), "TMPDIR": str(self.folder), "PATH": os.defpath}

    def serve(self, answer: Callable[[Request], Reply], tls: ssl.SSLContext | None = None) -> Server:
        server = Server(answer, tls)
        self.addCleanup(server.close)
        return server

    def run_logtriage(self, *words: str) -> Done:
        command = [os.environ["LOGTRIAGE"], *words]
        return subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True, timeout=900, check=False
        )

    def words(self, *more: str) -> list[str]:
        times = [] if "--since" in more else logs.RANGE
        # A busy machine can take minutes to compile the literals.
        patience = [] if "--timeout" in more else ["--timeout", "600"]
        return ["query", self.store, "--url", self.server.url, *times, *patience, *more]

    def query(self, *more: str) -> Done:
        return self.run_logtriage(*self.words(*more))

    def report(self, *more: str) -> Json:
        done = self.query("-o", "json", *more)
        self.assertIn(done.returncode, [0, 1, 3], done.stderr)
        return dict(json.loads(done.stdout))

    def from_files(self, lines: list[logs.Line]) -> Json:
        bundle = Path(tempfile.mkdtemp(dir=self.folder))
        for name, text in logs.as_files(lines).items():
            (bundle / name).parent.mkdir(parents=True, exist_ok=True)
            (bundle / name).write_text(text)
        return dict(json.loads(self.run_logtriage("-o", "json", str(bundle)).stdout))

    def assert_same_verdict(self, *more: str, lines: list[logs.Line] | None = None) -> Json:
        report, expected = self.report(*more), self.from_files(lines or logs.lines())
        self.assertEqual(gaps(report), "")
        self.assertEqual(verdict(report), verdict(expected))
        if lines is None:
            self.assertGreater(len(report["incidents"]), 4)
            self.assertLessEqual({"ongoing", "recovered"}, {each["status"] for each in report["incidents"]})
        return report

    def assert_same_lines(self, *more: str, lines: list[logs.Line] | None = None) -> None:
        """Each line once, in written order, under its container."""
        self.assert_same_verdict("--save", "saved.tar.gz", "--no-redact", *more, lines=lines)
        with tarfile.open(self.folder / "saved.tar.gz") as archive:
            saved = {each.name: file.read().decode() for each in archive if (file := archive.extractfile(each))}
        expected = logs.as_files(lines or logs.lines())
        self.assertEqual([name for name in {*saved, *expected} if saved.get(name) != expected.get(name)], [])

    def assert_scope_is_pushed_down(self, *more: str) -> None:
        search = [line for line in logs.lines() if line.pod.startswith("search-6d")]
        self.assert_same_lines("-n", "shop", "deploy/search", *more, lines=search)
        self.assert_same_lines("-l", "app=search", *more, lines=search)
        some = [line for line in search if 90 <= (line.time - logs.START) // logs.SECOND <= 200]
        times = ["--since", "2026-03-01T10:01:30Z", "--until", "2026-03-01T10:03:20Z"]
        self.assert_same_lines(*times, "deploy/search", *more, lines=some)
        for value in ["""x' OR '1'='1""", 'x"} or {app="search', "x\\"]:
            self.assertIn("no lines that match", gaps(self.report("-l", f"app={value}", *more)))

    def assert_gap(self, words: str, *more: str) -> None:
        """On a healthy workload, so that only the gap stands between it and an all-clear."""
        done = self.query("deploy/price", "-o", "json", *more)
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertRegex(gaps(json.loads(done.stdout)), words)

    def assert_fails(self, done: Done, words: str) -> None:
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertRegex(done.stderr, words)

    def assert_narrows(self, *more: str) -> None:
        report = self.report("-n", "shop", "--max-lines", "3000", *more)
        self.assertLessEqual(report["coverage"]["lines"], 3000)
        self.assertRegex(gaps(report), r"^\d+ of \d+ lines were not read[^\n]*$")
        whole = self.from_files([line for line in logs.lines() if line.namespace == "shop"])
        self.assertLessEqual(
            {(each["id"], each["status"], each["count"]) for each in whole["incidents"] if "5432" in str(each)},
            {(each["id"], each["status"], each["count"]) for each in report["incidents"]},
        )

    def interrupt_at(self, is_moment: Callable[[Request], bool], *more: str) -> Json:
        """Presses Ctrl-C while the store keeps silent."""
        has_come, has_ended = threading.Event(), threading.Event()

        def hang(request: Request) -> None:
            if is_moment(request):
                has_come.set()
                has_ended.wait(60)

        self.server.fault = hang
        command = [os.environ["LOGTRIAGE"], *self.words("-o", "json", *more)]
        with subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=subprocess.PIPE) as process:
            self.assertTrue(has_come.wait(100))
            process.send_signal(signal.SIGINT)
            start, output = time.monotonic(), process.communicate()[0]
            has_ended.set()
        self.assertLess(time.monotonic() - start, 30)
        self.assertEqual(process.returncode, 130)
        self.assertIn("stopped while collecting", gaps(json.loads(output)))
        self.assertEqual(list(self.folder.glob("logtriage-*")), [])
        return dict(json.loads(output))
