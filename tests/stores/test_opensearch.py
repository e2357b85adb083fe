"""A real OpenSearch cluster of two nodes. Elasticsearch's paths are tested through a translation to OpenSearch's."""

import dataclasses
import json
import os
import tempfile
from pathlib import Path

from opensearch import OpenSearch
from serving import Reply, Request, json_reply
from support import Json, StoreTest, gaps, verdict

import logs


def by_filebeat(offset: int, line: logs.Line) -> Json:
    names = {"namespace": line.namespace, "pod": {"name": line.pod}, "container": {"name": line.container}}
    kubernetes = names | {"labels": {"app": line.pod.rsplit("-", 2)[0]}}
    return {
        "@timestamp": logs.stamp(line.time),
        "message": line.text,
        "log": {"offset": offset},
        "kubernetes": kubernetes,
    }


def by_fluent_bit(line: logs.Line) -> Json:
    kubernetes = {"namespace_name": line.namespace, "pod_name": line.pod, "container_name": line.container}
    times = {"@timestamp": logs.stamp(line.time, 3), "time": logs.stamp(line.time)}
    return times | {"log": line.text, "stream": "stdout", "kubernetes": kubernetes}


def by_opentelemetry(line: logs.Line) -> Json:
    resource = {"k8s.namespace.name": line.namespace, "k8s.pod.name": line.pod, "k8s.container.name": line.container}
    return {"@timestamp": logs.stamp(line.time), "body": line.text, "resource": resource}


def is_read(request: Request) -> bool:
    return '"sort"' in request.body


class Cluster(StoreTest):
    store = "opensearch"
    cluster: OpenSearch

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.cluster = OpenSearch(Path(os.environ["STORE_TOOLS"]), folder)
        cls.addClassCleanup(cls.cluster.close)
        cls.cluster.wait_until_ready()
        cls.cluster.load("filebeat", [by_filebeat(*each) for each in enumerate(logs.lines())])
        cls.cluster.load("fluent-bit", [by_fluent_bit(line) for line in logs.lines()])
        cls.cluster.load("otel", [by_opentelemetry(line) for line in logs.lines() if line.namespace == "edge"])
        cls.cluster.load("own", [{"at": logs.stamp(logs.START), "said": "hello", "who": "web-0"}])

    def setUp(self) -> None:
        super().setUp()
        self.server = self.serve(self.cluster.answer)

    def tearDown(self) -> None:
        if all(node.poll() is None for node in self.cluster.nodes):
            self.assertEqual(self.cluster.call("GET", "/_search/point_in_time/_all").get("pits", []), [])

    def test_filebeat(self) -> None:
        self.assert_same_lines("--index", "filebeat")

    def test_fluent_bit(self) -> None:
        self.assert_same_verdict("--index", "fluent-bit")

    def test_opentelemetry(self) -> None:
        self.assert_same_lines("--index", "otel", lines=[line for line in logs.lines() if line.namespace == "edge"])

    def test_all_indices_by_default(self) -> None:
        report = self.report("-n", "edge")
        self.assertEqual((gaps(report), report["coverage"]["lines"]), ("", 3 * logs.SECONDS))

    def test_scope(self) -> None:
        self.assert_scope_is_pushed_down("--index", "filebeat")
        some = [line for line in logs.lines() if line.pod.startswith("price") and "stored" in line.text]
        for native in ["message:stored", '{"match": {"message": "stored"}}']:
            self.assert_same_lines("--index", "filebeat", "deploy/price", "--filter", native, lines=some)

    def test_other_fields(self) -> None:
        self.assert_fails(self.query("--index", "own"), "--time-field. The fields are: at, said, who")
        report = self.report("--index", "own", "--time-field", "at", "--text-field", "said", "--pod-field", "who")
        self.assertEqual((gaps(report), report["coverage"]["lines"]), ("", 1))
        self.assert_fails(self.query("--index", "absent"), "no such index")

    def test_too_large_a_job(self) -> None:
        self.assert_narrows("--index", "filebeat")

    def test_without_shard_doc(self) -> None:
        refusal = Reply(400, b'{"error":{"root_cause":[{"reason":"No mapping found for [_shard_doc]"}]}}')
        self.server.fault = lambda request: refusal if "_shard_doc" in request.body else None
        report = self.report("--index", "fluent-bit", "-n", "batch")
        self.assertEqual((gaps(report), report["coverage"]["lines"]), ("", 5400))

    def test_elasticsearch_paths(self) -> None:
        def translate(request: Request) -> Reply | None:
            if request.path == "/filebeat/_pit":
                opened = self.cluster.call("POST", request.target.replace("_pit", "_search/point_in_time"))
                return json_reply({"id": opened["pit_id"]})
            if (request.method, request.path) == ("DELETE", "/_pit"):
                body = json.dumps({"pit_id": [json.loads(request.body)["id"]]})
                return json_reply(self.cluster.call("DELETE", "/_search/point_in_time", body))
            return Reply(405) if "point_in_time" in request.path else None

        self.store, self.server.fault = "elasticsearch", translate
        self.environment["ELASTICSEARCH_API_KEY"] = "cGx1bQ=="
        self.assert_same_lines(
            "--index", "filebeat", "-n", "batch", lines=[it for it in logs.lines() if it.namespace == "batch"]
        )
        self.assertEqual({request.headers["authorization"] for request in self.server.requests}, {"ApiKey cGx1bQ=="})

    def change_pages(self, changes: Json) -> None:
        def change(request: Request) -> Reply:
            reply = self.cluster.answer(request)
            return dataclasses.replace(reply, body=json.dumps(json.loads(reply.body) | changes).encode())

        self.server.fault = lambda request: change(request) if is_read(request) else None

    def test_partial_answers(self) -> None:
        cases: list[tuple[Json, str]] = [
            ({"timed_out": True}, "timed out"),
            ({"_shards": {"total": 4, "successful": 3, "failed": 1}}, "1 of 4 shards failed"),
            ({"hits": {"hits": []}}, "counted, but only 0 came"),
        ]
        for changes, words in cases:
            self.change_pages(changes)
            self.assert_gap(words, "--index", "filebeat")

    def test_ctrl_c_frees_the_point_in_time(self) -> None:
        report = self.interrupt_at(lambda request: "search_after" in request.body, "--index", "filebeat")
        self.assertGreater(report["coverage"]["lines"], 1000)

    def test_zz_last_a_node_stops_in_mid_query(self) -> None:
        self.server.fault = lambda request: self.cluster.stop_node(1) if "search_after" in request.body else None
        report = self.report("--index", "filebeat")
        self.assertIsNotNone(self.cluster.nodes[1].poll())
        if not gaps(report):
            self.assertEqual(verdict(report), verdict(self.from_files(logs.lines())))
        self.assertIn(self.query("--index", "filebeat", "deploy/price").returncode, [2, 3])
