"""A stand-in for Loki's query API, with its default limits. It refuses any LogQL that it does not know."""

import bisect
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from serving import Reply, Request, json_reply

Labels = dict[str, str]
STRING = r'"(?:[^"\\]|\\.)*"'
MATCHER = rf"(\w+)\s*(=~|!~|!=|=)\s*({STRING})"
MINUTE = 60 * 10**9


class Entry(NamedTuple):
    time: int
    labels: Labels
    metadata: Labels
    line: str


def holds(matcher: tuple[str, str, str], labels: Labels) -> bool:
    name, operator, value = matcher
    actual = labels.get(name, "")
    return (bool(re.fullmatch(value, actual)) if "~" in operator else actual == value) != operator.startswith("!")


def matchers(text: str) -> list[tuple[str, str, str]]:
    return [(name, operator, json.loads(value)) for name, operator, value in re.findall(MATCHER, text)]


def parse(query: str) -> Callable[[Entry], bool]:
    selector = re.match(rf"\{{\s*{MATCHER}(?:\s*,\s*{MATCHER})*\s*\}}", query)
    if not selector:
        raise ValueError(f"parse error: {query}")
    of_stream, rest = matchers(selector[0]), query[selector.end() :].strip()
    if all(holds(matcher, {}) for matcher in of_stream):
        raise ValueError("queries require at least one regexp or equality matcher that is not empty-compatible")
    of_line, of_labels = [], []
    while rest:
        if stage := re.match(rf"(\|=|\|~|!=|!~)\s*({STRING})", rest):
            text = json.loads(stage[2])
            of_line.append((re.compile(text if "~" in stage[1] else re.escape(text)), stage[1][0] == "|"))
        elif stage := re.match(rf"\|\s*{MATCHER}(?:\s+or\s+{MATCHER})*", rest):
            of_labels.append(matchers(stage[0]))
        else:
            raise ValueError(f"parse error: {rest}")
        rest = rest[stage.end() :].strip()
    return lambda entry: (
        all(holds(matcher, entry.labels) for matcher in of_stream)
        and all(bool(pattern.search(entry.line)) == is_wanted for pattern, is_wanted in of_line)
        and all(any(holds(matcher, entry.labels | entry.metadata) for matcher in either) for either in of_labels)
    )


class Loki:
    def __init__(self, entries: list[Entry], max_entries: int = 5000, max_series: int = 500) -> None:
        self.entries = sorted(entries, key=lambda entry: entry.time)
        self.max_entries, self.max_series = max_entries, max_series

    def answer(self, request: Request) -> Reply:
        parameters = request.parameters
        start, end = int(parameters["start"]), int(parameters["end"])
        try:
            if request.path == "/loki/api/v1/labels":
                names = {name for entry in self.between(start, end) for name in entry.labels}
                return json_reply({"status": "success", "data": sorted(names)} if names else {"status": "success"})
            if request.path != "/loki/api/v1/query_range":
                return Reply(404, b"404 page not found")
            if count := re.fullmatch(r"sum by \((.*?)\) \(count_over_time\((.*)\[1m\]\)\)", parameters["query"]):
                if float(parameters["step"]) != 60:
                    raise ValueError("the stand-in counts by the minute")
                kind, result = "matrix", self.counts(count[1].split(", "), parse(count[2]), start, end)
            else:
                kind, result = "streams", self.streams(request, start, end)
        except ValueError as error:
            return Reply(400, str(error).encode())
        return json_reply({"status": "success", "data": {"resultType": kind, "result": result, "stats": {}}})

    def between(self, start: int, end: int) -> list[Entry]:
        first, last = (bisect.bisect_left(self.entries, time, key=lambda entry: entry.time) for time in (start, end))
        return self.entries[first:last]

    def counts(self, by: list[str], is_wanted: Callable[[Entry], bool], start: int, end: int) -> list[object]:
        series: dict[tuple[str, ...], Counter[int]] = {}
        for step in range(start, end + 1, MINUTE):
            # A range leaves out its first instant and has its last.
            for entry in filter(is_wanted, self.between(step - MINUTE + 1, step + 1)):
                labels = entry.labels | entry.metadata
                series.setdefault(tuple(labels.get(name, "") for name in by), Counter())[step] += 1
        if len(series) > self.max_series:
            raise ValueError(f"maximum of series ({self.max_series}) reached for a single query")
        return [
            {
                "metric": {name: value for name, value in zip(by, key, strict=True) if value},
                "values": [[step // 10**9, str(lines)] for step, lines in points.items()],
            }
            for key, points in series.items()
        ]

    def streams(self, request: Request, start: int, end: int) -> list[object]:
        parameters = request.parameters
        limit, is_wanted = int(parameters.get("limit", 100)), parse(parameters["query"])
        if limit > self.max_entries:
            raise ValueError(f"max entries limit per query exceeded, limit > max_entries_limit ({self.max_entries})")
        entries = self.between(start, end)
        if parameters.get("direction", "backward").lower() != "forward":
            entries.reverse()
        is_categorized = request.headers.get("x-loki-response-encoding-flags") == "categorize-labels"
        streams: dict[tuple[tuple[str, str], ...], list[object]] = {}
        for _, entry in zip(range(limit), filter(is_wanted, entries), strict=False):
            labels = entry.labels if is_categorized else entry.labels | entry.metadata
            more = [{"structuredMetadata": entry.metadata}] if is_categorized else []
            streams.setdefault(tuple(sorted(labels.items())), []).append([str(entry.time), entry.line, *more])
        return [{"stream": dict(labels), "values": values} for labels, values in sorted(streams.items())]
