"""The real ClickHouse engine, in this process, behind the part of its HTTP interface that logtriage uses."""

import importlib
import re
import threading

from serving import Reply, Request

# As OpenTelemetry's exporter creates it, less the skipping indexes and the columns of traces and scopes.
OTEL_TABLE = """
CREATE TABLE {name} (
    Timestamp DateTime64(9) CODEC(Delta(8), ZSTD(1)),
    TimestampTime DateTime DEFAULT toDateTime(Timestamp),
    SeverityText LowCardinality(String),
    ServiceName LowCardinality(String),
    Body String CODEC(ZSTD(1)),
    ResourceAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    LogAttributes Map(LowCardinality(String), String) CODEC(ZSTD(1))
) ENGINE = MergeTree PARTITION BY toDate(TimestampTime)
PRIMARY KEY (ServiceName, TimestampTime) ORDER BY (ServiceName, TimestampTime, Timestamp)
"""
STATUSES = {"47": 404, "60": 404, "62": 400, "81": 404}


class ClickHouse:
    def __init__(self, folder: str) -> None:
        self._session = importlib.import_module("chdb.session").Session(folder)
        self._lock = threading.Lock()
        self.lines_sent = 0

    def run(self, sql: str) -> bytes:
        with self._lock:
            return bytes(self._session.query(sql, "JSONEachRow").bytes())

    def answer(self, request: Request) -> Reply:
        # A server applies the parameters as settings. Read-only would stick to this one session.
        settings = ", ".join(f"{name} = '{value}'" for name, value in request.parameters.items() if name != "readonly")
        try:
            body = self.run(request.body + (f" SETTINGS {settings}" if settings else ""))
        except RuntimeError as error:
            code = re.search(r"Code: (\d+)", str(error))
            return Reply(STATUSES.get(code[1] if code else "", 500), str(error).encode())
        with self._lock:
            self.lines_sent += body.count(b"\n") if is_read(request) else 0
        return Reply(200, body)

    def close(self) -> None:
        self._session.close()


def is_read(request: Request) -> bool:
    return "AS lt_time" in request.body
