"""Two real OpenSearch nodes on loopback."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from serving import Reply, Request

START_SECONDS = 900
JVM_OPTIONS = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch -XX:-UseG1GC -XX:+UseSerialGC"


class OpenSearch:
    def __init__(self, tools: Path, folder: Path) -> None:
        # It refuses to run as root, and another user cannot see into root's home.
        user = "nobody" if os.getuid() == 0 else None
        folder.chmod(0o755)
        if subprocess.run(["cp", "-al", tools, folder / "tools"], capture_output=True, check=False).returncode:
            shutil.rmtree(folder / "tools", ignore_errors=True)
            shutil.copytree(tools, folder / "tools", symlinks=True)
        home = folder / "tools/libexec/opensearch"
        (home / "plugins").mkdir(exist_ok=True)
        # Plain searches need no other module, and the nodes start sooner without them.
        for module in (home / "modules").iterdir():
            if module.name != "transport-netty4":
                shutil.rmtree(module)
        held = [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]
        ports = [each.getsockname()[1] for each in held]
        for each in held:
            each.close()
        self.port, self.log = ports[0], folder / "nodes.log"
        self.nodes: list[subprocess.Popen[bytes]] = []
        # unittest runs no clean-up after Ctrl-C.
        atexit.register(self.close)
        for number in range(2):
            node = folder / f"node{number}"
            shutil.copytree(home / "config", node / "config")
            settings = {
                "node.name": node.name,
                "node.roles": ["data"] if number else ["cluster_manager", "data"],
                "path.data": str(node / "data"),
                "path.logs": str(node / "logs"),
                "network.host": "127.0.0.1",
                "http.port": ports[number],
                "transport.port": ports[2 + number],
                "discovery.seed_hosts": [f"127.0.0.1:{ports[2]}"],
                "cluster.initial_cluster_manager_nodes": ["node0"],
                "cluster.routing.allocation.disk.threshold_enabled": False,
            }
            (node / "config/opensearch.yml").write_text("".join(f"{k}: {json.dumps(v)}\n" for k, v in settings.items()))
            options = node / "config/jvm.options"
            options.write_text("".join(line for line in options.read_text().splitlines(True) if "logs/" not in line))
            if user:
                subprocess.run(["chown", "-R", user, node], check=True)
            environment = {
                "PATH": os.defpath,
                "OPENSEARCH_JAVA_HOME": str(folder / "tools/lib/jvm"),
                "OPENSEARCH_PATH_CONF": str(node / "config"),
                "OPENSEARCH_TMPDIR": str(node),
                "OPENSEARCH_JAVA_OPTS": JVM_OPTIONS,
            }
            with self.log.open("ab") as log:
                command = [home / "bin/opensearch"]
                self.nodes.append(subprocess.Popen(command, env=environment, user=user, stdout=log, stderr=log))

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline and all(node.poll() is None for node in self.nodes):
            if self.answer(Request("GET", "/_cluster/health?wait_for_nodes=2&timeout=1s", {}, "")).status == 200:
                return
            time.sleep(0.5)
        raise RuntimeError(f"OpenSearch did not start:\n{self.log.read_text()[-4000:]}")

    def answer(self, request: Request) -> Reply:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(request.method, request.target, request.body.encode(), request.headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())
        except ConnectionError as error:
            return Reply(502, str(error).encode())
        finally:
            connection.close()

    def call(self, method: str, target: str, body: str = "") -> Any:
        reply = self.answer(Request(method, target, {"content-type": "application/json"}, body))
        if reply.status >= 300:
            raise RuntimeError(f"{target}: {reply.body[:1000]!r}")
        return json.loads(reply.body)

    def load(self, index: str, documents: list[dict[str, Any]]) -> None:
        self.call("PUT", f"/{index}", json.dumps({"settings": {"number_of_shards": 4, "number_of_replicas": 0}}))
        for start in range(0, len(documents), 5000):
            bulk = "".join(f'{{"index":{{}}}}\n{json.dumps(each)}\n' for each in documents[start : start + 5000])
            if self.call("POST", f"/{index}/_bulk?filter_path=errors", bulk)["errors"]:
                raise RuntimeError(f"{index} rejected documents")
        self.call("POST", f"/{index}/_refresh")

    def stop_node(self, number: int) -> None:
        self.nodes[number].kill()
        self.nodes[number].wait()

    def close(self) -> None:
        for number in range(len(self.nodes)):
            self.stop_node(number)
