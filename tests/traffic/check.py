"""Runs nginx on loopback in front of a backend, breaks the backend, and checks what logtriage makes of nginx's logs."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOOPBACK = "127.0.0.1"
PATHS = ["/api/tides/{}", "/api/berths", "/api/tides/{}", "/api/berths", "/wp-login.php"]

# One log is nginx's usual one with the request time added. The other has the columns of ingress-nginx.
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log notice;
events {}
http {
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  log_format timed '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                   '"$http_referer" "$http_user_agent" $request_time';
  log_format ingress '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                     '"$http_referer" "$http_user_agent" $request_length $request_time [port-tides-80] [] '
                     '$upstream_addr $upstream_response_length $upstream_response_time $upstream_status $request_id';
  access_log timed.log timed;
  access_log ingress.log ingress;
  server {
    listen FRONT;
    location / { proxy_pass http://BACK; }
  }
}
"""

# For each fault: the seconds that it lasts, and the open incidents that each set of logs must give.
FAULTS = {
    "errors": (3, {"timed.log": "server-requests-failing", "ingress.log error.log": "upstream-requests-failing"}),
    "slowness": (12, {"timed.log": "server-requests-slow", "ingress.log error.log": "upstream-requests-slow"}),
    "stopped": (
        3,
        {
            "timed.log": "server-requests-failing",
            "ingress.log": "upstream-requests-failing",
            "ingress.log error.log": "nginx-upstream-connect-failed > upstream-requests-failing",
        },
    ),
}


class Backend(ThreadingHTTPServer):
    fault = ""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        assert isinstance(self.server, Backend)
        time.sleep(3 if self.server.fault == "slowness" else 0)
        status = 500 if self.server.fault == "errors" else 200
        self.send_response(status if self.path.startswith("/api/") else 404)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def nginx(folder: Path, backend_port: int) -> Iterator[int]:
    with socket.create_server((LOOPBACK, 0)) as free:
        port: int = free.getsockname()[1]
    config = CONFIG.replace("FRONT", f"{LOOPBACK}:{port}").replace("BACK", f"{LOOPBACK}:{backend_port}")
    (folder / "nginx.conf").write_text(config)
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            # nginx writes this file once it listens.
            while not (folder / "nginx.pid").exists():
                if process.poll() is not None:
                    sys.exit(f"nginx did not start: {(folder / 'error.log').read_text()}")
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


def get(port: int, path: str) -> None:
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        connection.request("GET", path)
        connection.getresponse().read()


def send_traffic(port: int, seconds: int) -> None:
    """Ten requests a second, whether or not the earlier ones have been answered."""
    with ThreadPoolExecutor(50) as pool:
        sent = []
        for number in range(seconds * 10):
            sent.append(pool.submit(get, port, PATHS[number % len(PATHS)].format(number)))
            time.sleep(0.1)
        for request in sent:
            request.result()


def problems_in(binary: Path, folder: Path, logs: str, expected: str) -> list[str]:
    run = subprocess.run([binary, "-o", "json", *logs.split()], cwd=folder, capture_output=True, check=False)
    incidents = json.loads(run.stdout)["incidents"]
    found = ", ".join(" > ".join([it["id"], *(symptom["id"] for symptom in it["symptoms"])]) for it in incidents)
    if found == expected and run.returncode == (1 if expected else 0):
        return []
    return [f"{logs}: expected [{expected}], found [{found}] with exit code {run.returncode}"]


def try_fault(binary: Path, fault: str) -> list[str]:
    seconds, expected = FAULTS[fault]
    with tempfile.TemporaryDirectory() as name, Backend((LOOPBACK, 0), Handler) as backend:
        folder = Path(name)
        threading.Thread(target=backend.serve_forever, daemon=True).start()
        with nginx(folder, backend.server_port) as port:
            send_traffic(port, 4)
            problems = [problem for logs in expected for problem in problems_in(binary, folder, logs, "")]
            backend.fault = fault
            if fault == "stopped":
                backend.shutdown()
                backend.server_close()
            send_traffic(port, seconds)
        backend.shutdown()
        problems += [problem for logs, ids in expected.items() for problem in problems_in(binary, folder, logs, ids)]
    return [f"{fault}: {problem}" for problem in problems]


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with ThreadPoolExecutor() as pool:
        problems = [problem for found in pool.map(lambda it: try_fault(binary, it), FAULTS) for problem in found]
    if problems:
        sys.exit("\n".join(problems))
    print(f"nginx's logs give no incident while the backend is well, and the right one for: {', '.join(FAULTS)}")


if __name__ == "__main__":
    main()
