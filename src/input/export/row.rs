//! Rewrites one entry of a store as a JSON line that says its text, its time and who wrote it.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::store::Store;
use crate::model::{Stamp, Timestamp};

type Fields = Map<String, Value>;

/// Column names, in lower case and without CloudWatch's `@`.
pub(super) const TEXT_COLUMNS: [&str; 5] = ["message", "body", "_msg", "log", "line"];
pub(super) const TIME_COLUMNS: [&str; 3] = ["timestamp", "_time", "time"];
const LEVEL_COLUMNS: [&str; 4] = ["severitytext", "severity_text", "severity", "level"];

/// `None` if the entry can go on as it is. `context` is the value that the store gave before it.
pub(super) fn rewrite(store: Store, entry: &str, context: &Value) -> Option<String> {
    let parsed = || serde_json::from_str::<Value>(entry).ok();
    match store {
        Store::Unknown | Store::Elasticsearch => source_of_hit(entry),
        Store::CloudWatch | Store::GoogleCloud => None,
        Store::Insights => insights_row(&parsed()?),
        Store::Loki => loki_line(&parsed()?, context),
        Store::ClickHouse => clickhouse_row(parsed()?, context),
        Store::Otlp => Some(otlp_record(&parsed()?, context)),
    }
}

/// Takes the spaces and newlines out of valid JSON. Going through a `Value` would reorder its keys.
pub(super) fn on_one_line(mut json: String) -> String {
    let (mut in_string, mut escaped) = (false, false);
    json.retain(|c| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    });
    json
}

fn source_of_hit(entry: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Hit<'a> {
        #[serde(borrow, rename = "_source")]
        source: &'a RawValue,
    }
    serde_json::from_str::<Hit>(entry).ok().map(|hit| hit.source.get().to_owned())
}

fn insights_row(cells: &Value) -> Option<String> {
    let cell = |cell: &Value| Some((cell["field"].as_str()?.to_owned(), cell["value"].clone()));
    Some(table_row(cells.as_array()?.iter().map(cell).collect::<Option<_>>()?))
}

/// `["nanoseconds", "text"]`, then perhaps structured metadata, which a query's reply puts under a key of its own.
fn loki_line(entry: &Value, stream: &Value) -> Option<String> {
    let metadata = entry[2].get("structuredMetadata").unwrap_or(&entry[2]);
    let labels: Fields = [metadata, stream].into_iter().filter_map(Value::as_object).flatten().map(cloned).collect();
    let line = entry[0].is_string().then(|| entry[1].clone())?;
    Some(labelled_line(labels, line, time_of_nanoseconds(&entry[0]), None))
}

/// An object, or in `JSONCompact` an array in the order of the `columns`.
fn clickhouse_row(row: Value, columns: &Value) -> Option<String> {
    let names = columns.as_array()?.iter().map(|column| column["name"].as_str().unwrap_or_default().to_owned());
    match row {
        Value::Array(cells) => Some(table_row(names.zip(cells).collect())),
        Value::Object(cells) => Some(table_row(cells)),
        _ => None,
    }
}

fn otlp_record(record: &Value, resource: &Value) -> String {
    let mut labels = otlp_pairs(&record["attributes"]);
    labels.extend(otlp_pairs(&resource["attributes"]));
    // A collector that reads files leaves the time of the event at 0.
    let mut times = ["timeUnixNano", "observedTimeUnixNano"].into_iter().map(|key| time_of_nanoseconds(&record[key]));
    let time = times.find(|time| !time.is_null()).unwrap_or_default();
    let by_number = match record["severityNumber"].as_u64() {
        Some(21..) => Some("fatal"),
        Some(17..) => Some("error"),
        Some(13..) => Some("warn"),
        Some(1..) => Some("info"),
        _ => None,
    };
    let level = by_number.or(record["severityText"].as_str());
    otel_line(labels, &otlp_value(&record["body"]), time, level)
}

/// `[{"key": "name", "value": {"stringValue": "text"}}]`
fn otlp_pairs(pairs: &Value) -> Fields {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), otlp_value(&pair["value"])));
    pairs.as_array().into_iter().flatten().filter_map(pair).collect()
}

fn otlp_value(value: &Value) -> Value {
    match value.as_object().and_then(|typed| typed.iter().next()) {
        Some((kind, list)) if kind == "kvlistValue" => otlp_pairs(&list["values"]).into(),
        Some((kind, list)) if kind == "arrayValue" => {
            list["values"].as_array().into_iter().flatten().map(otlp_value).collect()
        }
        Some((_, plain)) => plain.clone(),
        None => Value::Null,
    }
}

/// A row of named columns: CloudWatch's, or those of a table of logs such as OpenTelemetry's in ClickHouse.
pub(super) fn table_row(cells: Fields) -> String {
    let column = |names: &[&str]| {
        let is = |column: &str, name: &str| column.trim_start_matches('@').eq_ignore_ascii_case(name);
        names.iter().find_map(|name| cells.iter().find(|(column, _)| is(column, name)))
    };
    let mut labels: Fields = cells.iter().filter(|(_, cell)| cell.is_string()).map(cloned).collect();
    labels.extend(cells.iter().flat_map(|(column, cell)| attributes(column, cell)));
    let has_writer = labels.keys().any(|key| writer_label(key).is_some());
    let Some((_, text)) = column(&TEXT_COLUMNS).filter(|_| has_writer || column(&["message"]).is_none()) else {
        return cloudwatch_row(cells);
    };
    // ClickHouse prints times in the server's zone, which it does not name.
    let time = match column(&TIME_COLUMNS) {
        Some((column, time)) if column.starts_with('@') => cloudwatch_time(time),
        other => other.map(|(_, time)| time.clone()).unwrap_or_default(),
    };
    otel_line(labels, text, time, column(&LEVEL_COLUMNS).and_then(|(_, level)| level.as_str()))
}

/// The pairs in a column that holds a map, which ClickHouse's CSV prints as `{'key':'value'}`.
fn attributes(column: &str, cell: &Value) -> Vec<(String, Value)> {
    match cell {
        Value::Object(pairs) => pairs.iter().map(cloned).collect(),
        Value::String(map) if column.to_ascii_lowercase().ends_with("attributes") => {
            let pairs = map.trim_start_matches("{'").trim_end_matches("'}").split("','");
            pairs.filter_map(|pair| pair.split_once("':'")).map(|(key, value)| (key.into(), value.into())).collect()
        }
        _ => Vec::new(),
    }
}

/// With the time and text under the names that CloudWatch's API gives them.
fn cloudwatch_row(cells: Fields) -> String {
    let renamed = cells.into_iter().filter_map(|(column, cell)| match column.trim_start_matches('@') {
        "ptr" => None,
        name if name.eq_ignore_ascii_case("timestamp") => Some(("timestamp".into(), cloudwatch_time(&cell))),
        name if name.eq_ignore_ascii_case("message") => Some(("message".into(), cell)),
        "logStream" => Some(("logStreamName".into(), cell)),
        _ => Some((column, cell)),
    });
    Value::Object(renamed.collect()).to_string()
}

/// Milliseconds since 1970, or `2025-03-01 10:00:00.123` in UTC.
fn cloudwatch_time(cell: &Value) -> Value {
    let text = cell.as_str().unwrap_or_default();
    match (text.parse::<u64>(), text.split_once(' ')) {
        (Ok(milliseconds), _) => milliseconds.into(),
        (_, Some((date, clock))) if date.len() == 10 && clock.bytes().all(|b| b"0123456789:.".contains(&b)) => {
            format!("{date}T{clock}Z").into()
        }
        _ => cell.clone(),
    }
}

fn time_of_nanoseconds(nanoseconds: &Value) -> Value {
    let nanoseconds = nanoseconds.as_i64().or_else(|| nanoseconds.as_str()?.parse().ok()).filter(|count| *count > 0);
    json!(nanoseconds.and_then(|count| Stamp::unix(count / 1_000_000_000)).map(|stamp| Timestamp(stamp.seconds)))
}

/// OpenTelemetry's SDKs keep an exception out of the body, in attributes.
fn otel_line(mut labels: Fields, body: &Value, time: Value, level: Option<&str>) -> String {
    let mut text = match body {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        structured => structured.to_string(),
    };
    for (key, separator) in [("exception.message", ": "), ("exception.stacktrace", "\n")] {
        text.extend(labels.get(key).and_then(Value::as_str).into_iter().flat_map(|more| [separator, more]));
    }
    labels.retain(|key, _| writer_label(key).is_some());
    labelled_line(labels, text.into(), time, level)
}

/// The form of `logcli -o jsonl`, with the writer under Promtail's names.
fn labelled_line(mut labels: Fields, line: Value, timestamp: Value, level: Option<&str>) -> String {
    let writer: Vec<_> = labels.iter().filter_map(|(key, name)| Some((writer_label(key)?, name.clone()))).collect();
    for (key, name) in writer {
        labels.entry(key).or_insert(name);
    }
    let mut entry = json!({ "labels": labels, "line": line, "timestamp": timestamp });
    if let Some(level) = level.filter(|level| !level.is_empty()) {
        entry["severity"] = level.into();
    }
    entry.to_string()
}

/// `pod` for `k8s.pod.name`, `k8s_pod_name`, `kubernetes.pod_name` and the like.
fn writer_label(key: &str) -> Option<&'static str> {
    let key = key.to_ascii_lowercase().replace('.', "_");
    let name = key.strip_prefix("k8s_").or(key.strip_prefix("kubernetes_")).unwrap_or(&key);
    match name.strip_suffix("_name").unwrap_or(name) {
        "namespace" | "pod_namespace" => Some("namespace"),
        "pod" => Some("pod"),
        "container" => Some("container"),
        "node" | "pod_node" => Some("node"),
        _ => None,
    }
}

fn cloned((key, value): (&String, &Value)) -> (String, Value) {
    (key.clone(), value.clone())
}
