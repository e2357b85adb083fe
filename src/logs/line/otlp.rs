//! OTLP JSON, as the OpenTelemetry Collector's file exporter writes it: a whole batch of records on each line.

use serde_json::{Map, Value, json};

/// One flat JSON line for each record, if `line` is such a batch.
pub(crate) fn otlp_rows(line: &str) -> Option<Vec<String>> {
    line.strip_prefix('{')?.trim_start().strip_prefix("\"resourceLogs\"")?;
    let batch: Value = serde_json::from_str(line).ok()?;
    let mut rows = Vec::new();
    for logs in list(&batch["resourceLogs"]) {
        let resource = attributes(&logs["resource"]["attributes"]);
        for record in list(&logs["scopeLogs"]).iter().flat_map(|scope| list(&scope["logRecords"])) {
            let time = [&record["timeUnixNano"], &record["observedTimeUnixNano"]];
            let mut body = plain(&record["body"]);
            // A logging bridge keeps the exception apart from the message.
            let details = attributes(&record["attributes"]);
            let exception = details.get("exception.stacktrace").or(details.get("exception.message"));
            if let (Value::String(body), Some(Value::String(exception))) = (&mut body, exception) {
                body.extend(["\n", exception]);
            }
            let row = json!({
                "Body": body,
                "ResourceAttributes": resource,
                "SeverityNumber": record["severityNumber"],
                "SeverityText": record["severityText"],
                "Timestamp": time.into_iter().find(|time| !time.is_null() && *time != "0"),
            });
            rows.push(row.to_string());
        }
    }
    Some(rows)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn attributes(pairs: &Value) -> Map<String, Value> {
    list(pairs).iter().filter_map(|pair| Some((pair["key"].as_str()?.to_owned(), plain(&pair["value"])))).collect()
}

/// `{"stringValue": "x"}` becomes `"x"`, and so on.
fn plain(typed: &Value) -> Value {
    match typed.as_object().and_then(|typed| typed.iter().next()) {
        Some((kind, pairs)) if kind == "kvlistValue" => attributes(&pairs["values"]).into(),
        Some((kind, items)) if kind == "arrayValue" => list(&items["values"]).iter().map(plain).collect(),
        Some((_, value)) => value.clone(),
        None => "".into(),
    }
}
