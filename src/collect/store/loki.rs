//! Loki. It has no cursor, so a page starts again at the last timestamp of the one before.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use ureq::http::Method;

use super::fields::{CONTAINER, NAMESPACE, POD, Role};
use super::http::{Call, Failure, Http};
use super::options::QueryOptions;
use super::plan::{Lines, Slice};
use super::suspects::ERROR_WORDS;
use super::{Count, EachLine, Line, NANOSECONDS, Store, Writer};

const MINUTE: i64 = 60 * NANOSECONDS;
/// The server's default limit. A smaller one is found by halving.
const PAGE: usize = 5000;
const SMALLEST_PAGE: usize = 10;
/// Loki gives a metric query 11,000 points at most, and a minute of time.
const MINUTES_COUNTED_AT_ONCE: usize = 360;
/// More would make too long a URL.
const MOST_PODS_NAMED: usize = 50;
/// By OTLP, these may be structured metadata, which the list of labels leaves out.
const OTLP_POD: &str = "k8s_pod_name";
const OTLP_CONTAINER: &str = "k8s_container_name";

pub(super) struct Loki<'a> {
    options: &'a QueryOptions,
    http: &'a Http<'a>,
    /// One for each way in which streams are labelled. No stream is in two.
    schemas: Vec<Schema>,
    page: AtomicUsize,
    /// The server allows too few series to count each container apart.
    counts_namespaces: AtomicBool,
}

#[derive(Clone)]
struct Schema {
    /// The labels of the namespace, the pod and the container.
    labels: [String; 3],
    matchers: Vec<String>,
    pipeline: String,
    is_pod_indexed: bool,
}

impl Schema {
    fn query(&self) -> String {
        format!("{{{}}}{}", self.matchers.join(", "), self.pipeline)
    }

    fn with_pods(mut self, pattern: &str) -> Self {
        let matcher = format!("{}=~{}", self.labels[1], string(pattern));
        match self.is_pod_indexed {
            true => self.matchers.push(matcher),
            false => self.pipeline.insert_str(0, &format!(" | {matcher}")),
        }
        self
    }

    fn writer(&self, label: impl Fn(&str) -> String) -> Writer {
        let [namespace, pod, container] = self.labels.each_ref().map(|name| label(name));
        Writer { namespace, pod, container }
    }
}

/// LogQL's strings are Go's, which take JSON's escapes.
fn string(value: &str) -> Value {
    value.into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `count_over_time` covers a minute without its first instant and with its last, so Loki's minutes are taken to do so.
fn nanoseconds(minutes: &Range<i64>) -> Range<i64> {
    minutes.start * MINUTE + 1..minutes.end * MINUTE + 1
}

struct Entry {
    writer: Writer,
    time: i64,
    level: String,
    text: String,
}

impl<'a> Loki<'a> {
    pub fn open(options: &'a QueryOptions, http: &'a Http<'a>) -> Result<Self> {
        let given = &options.fields;
        let has_others = [&given.time, &given.text, &given.order, &options.index].iter().any(|it| it.is_some());
        ensure!(!has_others, "Loki has labels, but no index, and no field for the time, the text or the order");
        let mut loki = Self { options, http, schemas: Vec::new(), page: PAGE.into(), counts_namespaces: false.into() };
        let time = nanoseconds(&loki.minutes());
        let call =
            Call::new(Method::GET, "/loki/api/v1/labels").parameter("start", time.start).parameter("end", time.end);
        let reply = http.json(&call)?;
        ensure!(reply["status"] == "success", "the answer is not Loki's");
        let labels: Vec<_> = list(&reply["data"]).iter().map(|label| text(label).to_owned()).collect();
        if !labels.is_empty() {
            loki.schemas = schemas(options, &labels)?;
        }
        Ok(loki)
    }

    fn query(&self, query: &str, time: Range<i64>, add: impl FnOnce(Call) -> Call) -> Result<Value, Failure> {
        let call = Call::new(Method::GET, "/loki/api/v1/query_range").parameter("query", query);
        let mut reply = self.http.json(&add(call.parameter("start", time.start).parameter("end", time.end)))?;
        if reply["status"] != "success" || !reply["data"]["result"].is_array() {
            return Err(self.http.broken("the query failed", &reply.to_string()));
        }
        // Such as "maximum number of series reached, returning partial results".
        match list(&reply["warnings"]).first() {
            Some(warning) => Err(self.http.broken("the answer may be partial", text(warning))),
            None => Ok(reply["data"]["result"].take()),
        }
    }

    fn count_lines(&self, line_filter: &str) -> Result<Vec<Count>, Failure> {
        let (all, is_coarse) = (self.minutes(), self.counts_namespaces.load(Relaxed));
        let mut counts = BTreeMap::<_, u64>::new();
        for schema in &self.schemas {
            let by = schema.labels[..if is_coarse { 1 } else { 3 }].join(", ");
            let query = format!("sum by ({by}) (count_over_time({}{line_filter} [1m]))", schema.query());
            for start in all.clone().step_by(MINUTES_COUNTED_AT_ONCE) {
                let minutes = start..all.end.min(start + MINUTES_COUNTED_AT_ONCE as i64);
                let ends = (minutes.start + 1) * MINUTE..minutes.end * MINUTE;
                for series in list(&self.query(&query, ends, |call| call.parameter("step", 60))?) {
                    let mut writer = schema.writer(|label| text(&series["metric"][label]).to_owned());
                    if is_coarse {
                        writer.pod = Writer::ANY_POD.to_owned();
                    }
                    for point in list(&series["values"]) {
                        let (Some(end), Ok(lines)) = (point[0].as_f64(), text(&point[1]).parse::<f64>()) else {
                            return Err(self.http.broken("a count is not a number", &point.to_string()));
                        };
                        let minute = (end / 60.0).round() as i64 - 1;
                        if minutes.contains(&minute) {
                            *counts.entry((writer.clone(), minute)).or_default() += lines as u64;
                        }
                    }
                }
            }
        }
        Ok(counts.into_iter().map(|((writer, minute), lines)| Count { writer, minute, lines, content: None }).collect())
    }

    /// The earliest entries in order of time, and whether there may be more.
    fn page(&self, schema: &Schema, time: Range<i64>) -> Result<(Vec<Entry>, bool), Failure> {
        let limit = self.page.load(Relaxed);
        let add = |call: Call| {
            // Without it, each value of structured metadata makes a stream of its own, and the order is lost.
            let call = call.header("x-loki-response-encoding-flags", "categorize-labels");
            call.parameter("direction", "forward").parameter("limit", limit)
        };
        let streams = match self.query(&schema.query(), time.clone(), add) {
            Err(failure) if failure.is_refusal_with("max entries limit") && limit > SMALLEST_PAGE => {
                self.page.fetch_min(limit / 2, Relaxed);
                return self.page(schema, time);
            }
            streams => streams?,
        };
        let level_label = self.options.fields.level.as_deref().unwrap_or("severity_text");
        let mut entries = Vec::new();
        for stream in list(&streams) {
            for entry in list(&stream["values"]) {
                let places = [&stream["stream"], &entry[2]["structuredMetadata"], &entry[2]["parsed"], &entry[2]];
                let label = |name: &str| places.iter().find_map(|it| it[name].as_str()).unwrap_or_default().to_owned();
                let Some(time) = text(&entry[0]).parse().ok().filter(|at| time.contains(at)) else {
                    return Err(self.http.broken("an entry is not of the time that was asked for", text(&entry[0])));
                };
                let text = text(&entry[1]).to_owned();
                entries.push(Entry { writer: schema.writer(label), time, level: label(level_label), text });
            }
        }
        entries.sort_by_key(|entry| entry.time);
        let is_full = entries.len() >= limit;
        Ok((entries, is_full))
    }

    fn read_schema(&self, schema: &Schema, mut time: Range<i64>, each: &mut EachLine<'_>) -> Result<(), Failure> {
        while !time.is_empty() {
            let (mut entries, is_full) = self.page(schema, time.clone())?;
            match entries.last().map(|entry| entry.time) {
                // The page may end inside its last timestamp, so the next one gives all of that.
                Some(last) if is_full && entries[0].time < last => {
                    entries.retain(|entry| entry.time < last);
                    time.start = last;
                }
                Some(last) if is_full => (entries, time.start) = (self.one_instant(schema, last, &entries)?, last + 1),
                _ => time.start = time.end,
            }
            for Entry { writer, time, level, text } in &entries {
                each(Line { writer, time: *time, level, text })?;
            }
        }
        Ok(())
    }

    /// Reads an instant that fills a page, one writer at a time. If one writer fills a page, the count shows the gap.
    fn one_instant(&self, schema: &Schema, time: i64, first_page: &[Entry]) -> Result<Vec<Entry>, Failure> {
        let writers = |page: &[Entry]| page.iter().map(|entry| entry.writer.clone()).collect::<BTreeSet<_>>();
        let (mut entries, mut others, mut done) = (Vec::new(), schema.clone(), BTreeSet::new());
        let mut found = writers(first_page);
        while !found.is_empty() {
            for writer in found {
                let names = [&writer.namespace, &writer.pod, &writer.container];
                let tests = |operator: &str| {
                    let test = |(label, name): (&String, &String)| format!("{label}{operator}{}", string(name));
                    schema.labels.iter().zip(names).map(test).collect::<Vec<_>>()
                };
                let pipeline = format!("{} | {}", schema.pipeline, tests("=").join(" | "));
                entries.extend(self.page(&Schema { pipeline, ..schema.clone() }, time..time + 1)?.0);
                others.pipeline += &format!(" | {}", tests("!=").join(" or "));
                done.insert(writer);
            }
            found = &writers(&self.page(&others, time..time + 1)?.0) - &done;
        }
        Ok(entries)
    }
}

fn schemas(options: &QueryOptions, labels: &[String]) -> Result<Vec<Schema>> {
    let given = &options.fields;
    let present = |role: Role, given: &Option<String>| -> Vec<String> {
        role.names(given).iter().map(|name| name.replace('.', "_")).filter(|name| labels.contains(name)).collect()
    };
    let filter = options.filter.as_deref().unwrap_or_default().trim();
    let (own_matchers, pipeline) = split_selector(filter)?;
    let mut namespaces = present(NAMESPACE, &given.namespace);
    // With a selector of the user's own, the streams need not be those of pods.
    let is_of_pods = own_matchers.is_none() || options.namespace.is_some();
    NAMESPACE.check(!namespaces.is_empty(), is_of_pods, &given.namespace, || Ok(labels.to_vec()))?;
    if namespaces.is_empty() {
        namespaces.push("namespace".to_owned());
    }
    let mut schemas = Vec::new();
    for (place, namespace) in namespaces.iter().enumerate() {
        let is_otlp = namespace.starts_with("k8s_");
        let label = |role: Role, given: &Option<String>, of_otlp: &str| {
            let usual = || present(role, &None).into_iter().min_by_key(|name| name == of_otlp);
            given.as_ref().map(|name| name.replace('.', "_")).or(is_otlp.then(|| of_otlp.to_owned())).or_else(usual)
        };
        let pod = label(POD, &given.pod, OTLP_POD);
        POD.check(pod.is_some(), is_of_pods || options.workload.is_some(), &given.pod, || Ok(labels.to_vec()))?;
        let pod = pod.unwrap_or("pod".to_owned());
        let container = label(CONTAINER, &given.container, OTLP_CONTAINER).unwrap_or("container".to_owned());
        for name in [namespace, &pod, &container] {
            ensure!(name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'), "{name:?} is not a label's name");
        }
        let mut matchers: Vec<_> = own_matchers.map(str::to_owned).into_iter().collect();
        match &options.namespace {
            Some(name) => matchers.push(format!("{namespace}={}", string(name))),
            None if is_of_pods || place + 1 < namespaces.len() => matchers.push(format!("{namespace}=~\".+\"")),
            None => {}
        }
        matchers.extend(namespaces[..place].iter().map(|earlier| format!("{earlier}=\"\"")));
        for label in &options.labels {
            let key = label.key_with_underscores();
            if !labels.contains(&key) {
                bail!(
                    "no stream has the label {key}. The labels are: {}",
                    labels.join(", ").replace(char::is_control, " ")
                );
            }
            matchers.push(format!("{key}{}{}", if label.is_equal { "=" } else { "!=" }, string(&label.value)));
        }
        let pipeline = if pipeline.is_empty() { String::new() } else { format!(" {pipeline}") };
        let is_pod_indexed = !is_otlp && labels.contains(&pod);
        let schema = Schema { labels: [namespace.clone(), pod, container], matchers, pipeline, is_pod_indexed };
        schemas.push(options.pod_pattern().iter().fold(schema, |schema, pattern| schema.with_pods(pattern)));
    }
    Ok(schemas)
}

/// The inside of the braces that a filter starts with, if it does, and its pipeline.
fn split_selector(filter: &str) -> Result<(Option<&str>, &str)> {
    let Some(inside) = filter.strip_prefix('{') else {
        ensure!(filter.is_empty() || filter.starts_with(['|', '!']), "--filter must start with {{, | or !");
        return Ok((None, filter));
    };
    let (mut quote, mut is_escaped) = (None, false);
    for (at, c) in inside.char_indices() {
        match (quote, c) {
            (None, '}') => return Ok((Some(inside[..at].trim()).filter(|it| !it.is_empty()), inside[at + 1..].trim())),
            (None, '"' | '`') => quote = Some(c),
            (Some(opening), _) if opening == c && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = quote == Some('"') && c == '\\' && !is_escaped;
    }
    bail!("the selector in --filter has no closing brace")
}

impl Store for Loki<'_> {
    fn minutes(&self) -> Range<i64> {
        (self.options.since.0 - 1) / 60..self.options.until.0 / 60 + 1
    }

    fn count(&self) -> Result<Vec<Count>, Failure> {
        match self.count_lines("") {
            Err(Failure::Status(400, message) | Failure::Broken(message)) if message.contains("of series") => {
                self.counts_namespaces.store(true, Relaxed);
                self.count_lines("")
            }
            counts => counts,
        }
    }

    fn count_errors(&self) -> Result<Vec<Count>, Failure> {
        self.count_lines(&format!(" |~ {}", string(&format!(r"(?i){}|^[ef]\d{{4}} ", ERROR_WORDS.join("|")))))
    }

    fn read(&self, slice: &Slice, each: &mut EachLine<'_>) -> Result<(), Failure> {
        self.schemas.iter().try_for_each(|schema| {
            let mut schema = schema.clone();
            if let Lines::Of(writers) = &slice.lines {
                let any = |name: fn(&Writer) -> &String| {
                    let names: BTreeSet<_> = writers.iter().map(|writer| regex_syntax::escape(name(writer))).collect();
                    Some(Vec::from_iter(names)).filter(|names| names.len() <= MOST_PODS_NAMED).map(|it| it.join("|"))
                };
                let namespaces = any(|writer| &writer.namespace);
                schema.matchers.extend(namespaces.map(|names| format!("{}=~{}", schema.labels[0], string(&names))));
                if let Some(pods) = any(|writer| &writer.pod).filter(|_| !self.counts_namespaces.load(Relaxed)) {
                    schema = schema.with_pods(&pods);
                }
            }
            self.read_schema(&schema, nanoseconds(&slice.minutes), each)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collect::store::StoreKind;
    use crate::model::Timestamp;

    #[test]
    fn values_stay_values_and_each_way_of_labelling_gets_its_own_query() {
        let mut options = QueryOptions::new(StoreKind::Loki, String::new(), Timestamp(1), Timestamp(2));
        (options.workload, options.labels) = ("sts/db".parse().ok(), vec![r#"app=a"} |= "\"#.parse().unwrap()]);
        options.filter = Some(r#"{zone="}\""} != "debug""#.to_owned());
        options.namespace = Some("shop".to_owned());
        let labels = ["app", "k8s_namespace_name", "namespace", "pod"].map(str::to_owned);
        let queries: Vec<_> = schemas(&options, &labels).unwrap().iter().map(Schema::query).collect();
        let expected = [
            r#"{zone="}\"", namespace="shop", app="a\"} |= \"\\", pod=~"db-[0-9]+"} != "debug""#,
            r#"{zone="}\"", k8s_namespace_name="shop", namespace="", app="a\"} |= \"\\"} | k8s_pod_name=~"db-[0-9]+" != "debug""#,
        ];
        assert_eq!(queries, expected);
    }
}
