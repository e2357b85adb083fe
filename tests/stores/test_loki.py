"""Loki's paging and limits, and the faults of HTTP that all stores share."""

import itertools
import json
import os
import socket
import ssl
import subprocess
import time
from collections.abc import Callable
from email.utils import formatdate
from pathlib import Path

from loki import Entry, Loki
from serving import Reply, Request, json_reply
from support import StoreTest, gaps

import logs


def by_promtail(line: logs.Line) -> Entry:
    labels = {"namespace": line.namespace, "pod": line.pod, "container": line.container}
    return Entry(line.time, labels | {"app": line.pod.rsplit("-", 2)[0]}, {"size": str(len(line.text))}, line.text)


def by_otlp(line: logs.Line) -> Entry:
    labels = {"k8s_namespace_name": line.namespace, "k8s_container_name": line.container}
    return Entry(line.time, labels, {"k8s_pod_name": line.pod}, line.text)


def is_read(request: Request) -> bool:
    return "direction" in request.parameters


class LokiTest(StoreTest):
    store = "loki"

    def setUp(self) -> None:
        super().setUp()
        self.loki = Loki([by_promtail(line) for line in logs.lines()])
        self.server = self.serve(lambda request: self.loki.answer(request))


class Reading(LokiTest):
    def test_logcli_reads_the_stand_in(self) -> None:
        def logcli(*words: str) -> str:
            command = [f"{os.environ['STORE_TOOLS']}/bin/logcli", "--addr", self.server.url, "--quiet", *words]
            command += ["--from", "2026-03-01T10:00:00Z", "--to", "2026-03-01T10:30:00Z"]
            return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=True).stdout

        pod = "cart-6d4cf56db6-x2x9k"
        expected = [line.text for line in logs.lines() if line.pod == pod]
        for direction, texts in [(["--forward"], expected), ([], expected[::-1])]:
            output = logcli("query", f'{{pod="{pod}"}}', "--limit=0", "--batch=500", "-o", "jsonl", *direction)
            self.assertEqual([json.loads(row)["line"] for row in output.splitlines()], texts)
        self.assertEqual(logcli("labels").split(), ["app", "container", "namespace", "pod"])
        counts = logcli("query", f'sum by (pod) (count_over_time({{pod="{pod}"}} [1m]))', "--step=1m")
        self.assertEqual(sum(int(lines) for _, lines in json.loads(counts)[0]["values"]), len(expected))

    def test_promtail(self) -> None:
        self.assert_same_lines()

    def test_otlp_beside_promtail(self) -> None:
        self.loki = Loki([(by_promtail if line.namespace == "edge" else by_otlp)(line) for line in logs.lines()])
        self.assert_same_lines()
        self.assert_same_lines("sts/import", lines=[line for line in logs.lines() if line.namespace == "batch"])

    def test_scope(self) -> None:
        self.assert_scope_is_pushed_down()
        some = [line for line in logs.lines() if line.pod.startswith("price") and "stored" in line.text]
        self.assert_same_lines("--filter", '{app="price"} |= "stored"', lines=some)

    def test_lower_limits_on_the_server(self) -> None:
        self.loki.max_entries, self.loki.max_series = 3000, 25
        self.assert_same_lines()

    def test_one_writer_fills_a_page_with_one_timestamp(self) -> None:
        self.loki.max_entries = 1500
        self.assertRegex(gaps(self.report("-n", "batch")), "5400 lines were counted, but only 3750 came")

    def test_too_large_a_job(self) -> None:
        self.assert_narrows()

    def test_other_labels(self) -> None:
        some = [line for line in logs.lines() if line.namespace == "edge"]
        self.loki = Loki(
            [Entry(it.time, {"ns": it.namespace, "unit": it.pod, "c": it.container}, {}, it.text) for it in some]
        )
        self.assert_fails(self.query(), "--namespace-field. The fields are: c, ns, unit")
        (self.folder / ".logtriage.toml").write_text('[stores.loki]\nfields = { namespace = "ns", pod = "wrong" }\n')
        self.assert_same_lines("--pod-field", "unit", "--container-field", "c", lines=some)

    def test_no_lines(self) -> None:
        self.assert_gap("no lines that match", "--since", "2026-02-01T10:00:00Z", "--until", "2026-02-01T11:00:00Z")


class Faults(LokiTest):
    def test_a_healthy_workload_is_clear(self) -> None:
        self.assertEqual(self.query("deploy/price").returncode, 0)

    def pause_after(self, status: int, retry_after: Callable[[], str]) -> float:
        times: list[float] = []

        def refuse_once(request: Request) -> Reply | None:
            if not is_read(request):
                return None
            times.append(time.monotonic())
            return Reply(status, b"busy", {"Retry-After": retry_after()}) if len(times) == 1 else None

        self.server.fault = refuse_once
        self.assertEqual(self.query("deploy/price").returncode, 0)
        return times[1] - times[0]

    def test_retries_wait_as_asked(self) -> None:
        self.assertGreaterEqual(self.pause_after(429, lambda: "1"), 1)
        self.assertGreaterEqual(self.pause_after(503, lambda: formatdate(time.time() + 2, usegmt=True)), 1)

    def answer_reads_with(self, reply: Reply) -> None:
        self.server.fault = lambda request: reply if is_read(request) else None

    def test_retries_are_bounded(self) -> None:
        self.answer_reads_with(Reply(502, b"no upstream"))
        self.assert_gap("HTTP 502: no upstream")
        self.assertEqual(sum(map(is_read, self.server.requests)), 5)
        self.answer_reads_with(Reply(429, b"", {"Retry-After": "3600"}))
        self.assert_gap("HTTP 429")

    def test_timeout(self) -> None:
        self.server.fault = lambda request: time.sleep(4 * is_read(request))
        self.assert_gap("no answer for 2 s", "--timeout", "2")

    def test_answers_that_are_not_whole(self) -> None:
        empty = {"status": "success", "data": {"resultType": "streams", "result": []}}
        for reply, words in [
            (json_reply(empty), r"\d+ lines were counted, but only 0 came"),
            (json_reply(empty | {"warnings": ["results may be incomplete"]}), "may be incomplete"),
            (json_reply({"status": "error", "error": "too many chunks"}), "too many chunks"),
            (Reply(200, b'{"status":"succ', is_cut=True), "broke off"),
            (Reply(200, b"<html>Sign in</html>"), "not JSON"),
        ]:
            self.answer_reads_with(reply)
            self.assert_gap(words)

    def test_lines_are_read_when_counting_fails(self) -> None:
        self.server.fault = lambda request: Reply(504) if "step" in request.parameters else None
        report = self.report("-n", "edge")
        self.assertEqual((report["coverage"]["lines"], len(report["incidents"])), (logs.SECONDS, 1))
        self.assertIn("could not count", gaps(report))

    def test_ctrl_c_reports_what_has_come(self) -> None:
        pages = itertools.count()
        report = self.interrupt_at(lambda request: is_read(request) and next(pages) == 2)
        self.assertGreater(report["coverage"]["lines"], 5000)

    def test_nothing_listens(self) -> None:
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{held.getsockname()[1]}"
            self.assert_fails(self.run_logtriage("query", "loki", "--url", url), "cannot connect")


class Safety(LokiTest):
    def credentials_sent(self) -> set[tuple[str | None, str | None]]:
        sent = {(it.headers.get("authorization"), it.headers.get("x-scope-orgid")) for it in self.server.requests}
        self.server.requests.clear()
        return sent

    def test_logcli_variables(self) -> None:
        (self.folder / "token").write_text("plum-tree\n")
        self.environment |= {"LOKI_ADDR": self.server.url, "LOKI_BEARER_TOKEN_FILE": "token", "LOKI_ORG_ID": "shop"}
        self.assertEqual(self.run_logtriage("query", "loki", "deploy/price", *logs.RANGE).returncode, 0)
        self.assertEqual({request.method for request in self.server.requests}, {"GET"})
        self.assertEqual(self.credentials_sent(), {("Bearer plum-tree", "shop")})

    def test_credentials_never_show(self) -> None:
        self.environment |= {"LOKI_USERNAME": "ann", "LOKI_PASSWORD": "plum-tree"}
        self.server.fault = lambda request: Reply(401, f"{request.headers['authorization'][6:]} is plum-tree".encode())
        done = self.query("--no-redact")
        self.assert_fails(done, r"HTTP 401: \[REDACTED\] is \[REDACTED\]")
        self.assertEqual(self.credentials_sent(), {("Basic YW5uOnBsdW0tdHJlZQ==", None)})
        done = self.run_logtriage("query", "loki", "--url", self.server.url.replace("//", "//ann:plum-tree@"))
        self.assert_fails(done, "holds credentials")
        self.assertNotIn("plum-tree", done.stderr)

    def test_no_other_address_is_asked(self) -> None:
        other = self.serve(self.loki.answer)
        self.environment |= {"LOKI_BEARER_TOKEN": "plum-tree", "HTTP_PROXY": other.url, "ALL_PROXY": other.url}
        self.server.fault = lambda request: Reply(307, b"", {"Location": other.url + request.target})
        self.assert_fails(self.query(), "redirect")
        self.assertEqual(other.requests, [])

    def test_an_address_that_was_only_found_gets_no_credentials(self) -> None:
        settings, home = f'[stores.loki]\nurl = "{self.server.url}"\n', self.folder
        (home / ".logtriage.toml").write_text(settings)
        self.folder = home / "below"
        self.folder.mkdir()
        self.environment |= {"LOKI_BEARER_TOKEN": "plum-tree"}
        words = ["query", "loki", "-n", "edge", *logs.RANGE]
        self.assertIn("no credentials", self.run_logtriage(*words).stderr)
        self.assertEqual(self.credentials_sent(), {(None, None)})
        self.run_logtriage(*words, "--config", "../.logtriage.toml")
        self.assertEqual(self.credentials_sent(), {("Bearer plum-tree", None)})
        (home / ".config/logtriage").mkdir(parents=True)
        (home / ".logtriage.toml").rename(home / ".config/logtriage/config.toml")
        self.run_logtriage(*words)
        self.assertEqual(self.credentials_sent(), {("Bearer plum-tree", None)})

    def certificate(self, name: str, *options: str) -> tuple[str, str]:
        pem, key = (str(Path(self.folder, f"{name}.{ending}")) for ending in ["pem", "key"])
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        command += ["-subj", f"/CN={name}", "-out", pem, "-keyout", key, *options]
        subprocess.run(command, capture_output=True, check=True)
        return pem, key

    def test_tls(self) -> None:
        ca, ca_key = self.certificate("ca")
        signed = ["-CA", ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*self.certificate("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1"))
        self.server = self.serve(self.loki.answer, tls)
        self.assert_fails(self.query(), "certificate")
        self.assertEqual(self.query("deploy/price", "--ca-cert", ca).returncode, 0)
        tls.load_verify_locations(ca)
        tls.verify_mode = ssl.CERT_REQUIRED
        self.environment["SSL_CERT_FILE"] = ca
        self.assert_fails(self.query(), "cannot connect")
        pem, key = self.certificate("client", *signed)
        self.environment |= {"LOKI_CLIENT_CERT_PATH": pem, "LOKI_CLIENT_KEY_PATH": key}
        self.assertEqual(self.query("deploy/price").returncode, 0)
        self.environment["LOKI_CLIENT_KEY_PATH"] = ca_key
        self.assert_fails(self.query(), "the client certificate")
