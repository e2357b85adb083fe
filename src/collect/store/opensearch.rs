//! OpenSearch and Elasticsearch. Counts and pages all come from one point in time, so they must add up.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use ureq::http::Method;

use super::fields::{CONTAINER, LEVEL, NAMESPACE, ORDER, POD, Role, TEXT, TIME};
use super::http::{Call, Failure, Http, percent_encoded};
use super::options::{Label, QueryOptions, StoreKind};
use super::plan::{Lines, Slice};
use super::suspects::ERROR_WORDS;
use super::{Count, EachLine, Line, Store, Writer, minutes_of, seconds_of};
use crate::model::time::nanoseconds_of;

const PAGE: usize = 2000;
const KEEP_ALIVE: &str = "5m";
/// Lines of one millisecond that are held to be put in order.
const MOST_TIED: usize = 100_000;
/// Where OpenTelemetry's exporters and Data Prepper put a resource's attributes.
const RESOURCE_PREFIXES: [&str; 4] = ["resource.attributes.", "resource.", "Resource.", "attributes."];

pub(super) struct OpenSearch<'a> {
    options: &'a QueryOptions,
    http: &'a Http<'a>,
    schema: Schema,
    /// Elasticsearch may give a new id with each answer.
    point_in_time: Mutex<String>,
    /// OpenSearch 2 cannot sort by `_shard_doc`.
    lacks_shard_doc: AtomicBool,
}

/// Indices may come from several shippers, so each role has all the fields that exist for it.
struct Schema {
    time: String,
    text: Vec<String>,
    level: Vec<String>,
    order: Option<String>,
    /// The keyword fields of the namespace, the pod and the container.
    writer: [Vec<String>; 3],
    conditions: Vec<Value>,
}

/// What `_field_caps` says: the types of each field.
struct Mapping(Map<String, Value>);

impl Mapping {
    fn has(&self, name: &str, types: &[&str]) -> bool {
        types.iter().any(|kind| self.0.get(name).is_some_and(|field| field.get(kind).is_some()))
    }

    fn of_types(&self, names: Vec<String>, types: &[&str]) -> Vec<String> {
        names.into_iter().filter(|name| self.has(name, types)).collect()
    }

    /// On an analysed field, `term` finds nothing and `match` too much.
    fn keywords(&self, names: impl IntoIterator<Item = String>) -> Vec<String> {
        let is_keyword = |name: &String| self.has(name, &["keyword", "constant_keyword"]) && !self.has(name, &["text"]);
        names.into_iter().filter_map(|name| [format!("{name}.keyword"), name].into_iter().find(is_keyword)).collect()
    }

    fn of_writer(&self, role: Role, given: &Option<String>) -> Vec<String> {
        let names = role.names(given);
        let of_resource = names.iter().filter(|name| name.starts_with("k8s.")).flat_map(|name| {
            let spellings = [name.clone(), name.replace('.', "@")];
            spellings.into_iter().flat_map(|name| RESOURCE_PREFIXES.map(|prefix| format!("{prefix}{name}")))
        });
        // An application's own `pod` or `namespace` field is about something else than who wrote the line.
        let (of_shippers, bare): (Vec<_>, _) = names.iter().cloned().partition(|name| name.contains('.'));
        Some(self.keywords(of_resource.chain(of_shippers))).filter(|it| !it.is_empty()).unwrap_or(self.keywords(bare))
    }

    fn of_label(&self, label: &Label) -> Vec<String> {
        let keys = BTreeSet::from([label.key.clone(), label.key.replace('.', "_"), label.key.replace(['.', '/'], "_")]);
        let prefixes = ["kubernetes.labels.", "kubernetes.pod_labels.", "resource.attributes.k8s.pod.label."];
        self.keywords(keys.iter().flat_map(|key| prefixes.map(|prefix| format!("{prefix}{key}"))))
    }

    fn names(&self) -> Vec<String> {
        let is_listed = |name: &&String| !name.starts_with('_') && !name.ends_with(".keyword");
        self.0.keys().filter(is_listed).filter(|name| !self.has(name, &["object"])).cloned().collect()
    }
}

fn any_of(fields: &[String], test: impl Fn(&str) -> Value) -> Value {
    let tests: Vec<_> = fields.iter().map(|field| test(field)).collect();
    json!({ "bool": { "should": tests, "minimum_should_match": 1 } })
}

impl Schema {
    fn new(options: &QueryOptions, mapping: &Mapping) -> Result<Self> {
        const TEXTS: [&str; 4] = ["text", "match_only_text", "keyword", "wildcard"];
        let given = &options.fields;
        let time = mapping.of_types(TIME.names(&given.time), &["date", "date_nanos"]);
        let text = mapping.of_types(TEXT.names(&given.text), &TEXTS);
        let level = mapping.of_types(LEVEL.names(&given.level), &TEXTS);
        let order = mapping.of_types(ORDER.names(&given.order), &["long", "integer", "unsigned_long"]);
        let namespace = mapping.of_writer(NAMESPACE, &given.namespace);
        let (pod, container) = (mapping.of_writer(POD, &given.pod), mapping.of_writer(CONTAINER, &given.container));
        for (role, found, is_needed, given) in [
            (TIME, &time, true, &given.time),
            (TEXT, &text, true, &given.text),
            (POD, &pod, true, &given.pod),
            (NAMESPACE, &namespace, options.namespace.is_some(), &given.namespace),
            (CONTAINER, &container, false, &given.container),
            (LEVEL, &level, false, &given.level),
            (ORDER, &order, false, &given.order),
        ] {
            role.check(!found.is_empty(), is_needed, given, || Ok(mapping.names()))?;
        }
        let mut conditions = Vec::new();
        if options.index.is_none() {
            // Among all indices are metrics and audit trails.
            conditions
                .extend([&pod, &text].map(|fields| any_of(fields, |field| json!({ "exists": { "field": field } }))));
        }
        let equals = |fields: &[String], value: &str| any_of(fields, |field| json!({ "term": { field: value } }));
        conditions.extend(options.namespace.as_ref().map(|name| equals(&namespace, name)));
        conditions.extend(options.pod_pattern().map(|it| any_of(&pod, |field| json!({ "regexp": { field: it } }))));
        for label in &options.labels {
            let fields = mapping.of_label(label);
            if fields.is_empty() {
                let labels: Vec<_> = mapping.names().into_iter().filter(|name| name.contains("label")).collect();
                bail!("no field holds the label {}. Those of labels are: {labels:?}", label.key);
            }
            let test = equals(&fields, &label.value);
            conditions.push(if label.is_equal { test } else { json!({ "bool": { "must_not": test } }) });
        }
        conditions.extend(options.filter.as_deref().map(native_filter).transpose()?);
        let (time, order) = (time[0].clone(), order.into_iter().next());
        Ok(Self { time, text, level, order, writer: [namespace, pod, container], conditions })
    }

    fn writer_by(&self, name_in: impl Fn(&str) -> Option<String>) -> Writer {
        let name = |fields: &Vec<String>| fields.iter().find_map(|field| name_in(field)).unwrap_or_default();
        let [namespace, pod, container] = self.writer.each_ref().map(name);
        Writer { namespace, pod, container }
    }

    fn entry(&self, hit: &Value) -> Option<Entry> {
        let source = &hit["_source"];
        let string = |field: &str| Some(find(source, field.trim_end_matches(".keyword"))?.as_str()?.to_owned());
        // A `date` sorts by milliseconds, and a `date_nanos` by nanoseconds.
        let sorted =
            hit["sort"][0].as_i64().map(|time| if time < 1 << 43 { time.saturating_mul(1_000_000) } else { time })?;
        // The document may know better. Fluent Bit keeps the runtime's own `time`.
        let written = ["time", &self.time].into_iter().filter_map(|field| nanoseconds_of(&string(field)?));
        let time = written.into_iter().find(|time| time.abs_diff(sorted) < 1_000_000).unwrap_or(sorted);
        // Fluent Bit's `Merge_Log` can replace a JSON line with its fields.
        let is_merged = source["level"].is_string() && self.text.len() > 1 && !source["log"].is_string();
        let text = self.text.iter().filter(|_| !is_merged).find_map(|field| string(field));
        Some(Entry {
            writer: self.writer_by(string),
            sorted,
            time,
            level: self.level.iter().find_map(|field| string(field)).unwrap_or_default(),
            text: text.or_else(|| without_shippers_fields(source))?,
        })
    }
}

fn without_shippers_fields(source: &Value) -> Option<String> {
    const SHIPPERS: [&str; 9] = ["kubernetes", "docker", "stream", "_p", "logtag", "agent", "ecs", "host", "resource"];
    let own = source.as_object()?.iter().filter(|(key, _)| !SHIPPERS.contains(&key.as_str()));
    serde_json::to_string(&own.collect::<std::collections::BTreeMap<_, _>>()).ok()
}

/// A document may nest a dotted name at any of its dots.
fn find<'v>(source: &'v Value, name: &str) -> Option<&'v Value> {
    let nested = |(at, _)| find(source.get(&name[..at])?, &name[at + 1..]);
    source.get(name).or_else(|| name.match_indices('.').find_map(nested))
}

/// The query DSL, or Lucene's syntax as in the search bar.
fn native_filter(filter: &str) -> Result<Value> {
    match filter.trim_start().starts_with('{') {
        true => serde_json::from_str(filter).context("--filter starts with a brace, but is not JSON"),
        false => Ok(json!({ "query_string": { "query": filter } })),
    }
}

struct Entry {
    writer: Writer,
    /// The time that the store sorted by, and the exact one, in nanoseconds.
    sorted: i64,
    time: i64,
    level: String,
    text: String,
}

impl<'a> OpenSearch<'a> {
    pub fn open(options: &'a QueryOptions, http: &'a Http<'a>) -> Result<Self> {
        let index = percent_encoded(options.index.as_deref().unwrap_or("*"));
        let mut reply =
            http.json(&Call::new(Method::GET, &format!("/{index}/_field_caps")).parameter("fields", "*"))?;
        let Some(Value::Object(fields)) = reply.get_mut("fields").map(Value::take) else {
            bail!("the answer is not {}'s", options.kind)
        };
        let schema = Schema::new(options, &Mapping(fields))?;
        let (call, key) = match options.kind {
            StoreKind::Elasticsearch => (Call::new(Method::POST, &format!("/{index}/_pit")), "id"),
            _ => {
                let call = Call::new(Method::POST, &format!("/{index}/_search/point_in_time"));
                (call.parameter("allow_partial_pit_creation", false), "pit_id")
            }
        };
        let reply = http.json(&call.parameter("keep_alive", KEEP_ALIVE).outlasting_stop())?;
        let id = reply[key].as_str().context("it opened no point in time")?;
        let store = Self { options, http, schema, point_in_time: id.to_owned().into(), lacks_shard_doc: false.into() };
        store.check_whole(&reply)?;
        Ok(store)
    }

    fn point_in_time(&self) -> MutexGuard<'_, String> {
        self.point_in_time.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_whole(&self, reply: &Value) -> Result<(), Failure> {
        let shards = &reply["_shards"];
        let [total, successful, failed] =
            ["total", "successful", "failed"].map(|key| shards[key].as_u64().unwrap_or(0));
        if failed > 0 || successful < total {
            let what = format!("{} of {total} shards failed", failed.max(total.saturating_sub(successful)));
            let reason = &shards["failures"][0]["reason"];
            let reason = reason["reason"].as_str().or(reason["type"].as_str());
            return Err(self.http.broken(&what, reason.unwrap_or("no reason given")));
        }
        if reply["timed_out"] == true {
            return Err(Failure::Broken("the search timed out on the server".to_owned()));
        }
        reply.get("error").map_or(Ok(()), |error| Err(self.http.broken("the search failed", &error.to_string())))
    }

    fn search(&self, minutes: &Range<i64>, condition: Option<&Value>, mut body: Value) -> Result<Value, Failure> {
        let seconds = seconds_of(self.options, minutes);
        let range = json!({ "gte": seconds.start * 1000, "lt": seconds.end * 1000, "format": "epoch_millis" });
        let range = json!({ "range": { &self.schema.time: range } });
        let conditions: Vec<_> = [&range].into_iter().chain(&self.schema.conditions).chain(condition).collect();
        body["query"] = json!({ "bool": { "filter": conditions } });
        body["pit"] = json!({ "id": *self.point_in_time(), "keep_alive": KEEP_ALIVE });
        body["track_total_hits"] = false.into();
        let call = Call::new(Method::POST, "/_search").parameter("allow_partial_search_results", false);
        let reply = self.http.json(&call.json(&body))?;
        if let Some(id) = reply["pit_id"].as_str() {
            id.clone_into(&mut self.point_in_time());
        }
        self.check_whole(&reply).map(|()| reply)
    }

    fn count_where(&self, condition: Option<&Value>) -> Result<Vec<Count>, Failure> {
        let by_minute =
            json!({ "minute": { "date_histogram": { "field": self.schema.time, "fixed_interval": "1m" } } });
        let by_name = |field: &String| json!({ field: { "terms": { "field": field, "missing_bucket": true } } });
        let names: BTreeSet<_> = self.schema.writer.iter().flatten().collect();
        let sources: Vec<_> = [by_minute].into_iter().chain(names.into_iter().map(by_name)).collect();
        let (mut composite, mut counts) = (json!({ "size": PAGE, "sources": sources }), Vec::new());
        loop {
            let body = json!({ "size": 0, "aggs": { "lines": { "composite": composite } } });
            let reply = self.search(&self.minutes(), condition, body)?;
            let page = &reply["aggregations"]["lines"];
            let count = |bucket: &Value| {
                let writer = self.schema.writer_by(|field| Some(bucket["key"][field].as_str()?.to_owned()));
                let (minute, lines) = (bucket["key"]["minute"].as_i64()? / 60_000, bucket["doc_count"].as_u64()?);
                Some(Count { writer, minute, lines, content: None })
            };
            let more: Option<Vec<_>> = page["buckets"].as_array().and_then(|it| it.iter().map(count).collect());
            let more = more.ok_or(Failure::Broken("the answer holds no counts".to_owned()))?;
            counts.extend(more);
            match page.get("after_key") {
                Some(key) if *key == composite["after"] => {
                    return Err(Failure::Broken("it gave a page twice".to_owned()));
                }
                Some(key) if page["buckets"][0].is_object() => composite["after"] = key.clone(),
                _ => return Ok(counts),
            }
        }
    }

    /// Sorting by time alone loses the lines that share the last timestamp of a page.
    fn page(&self, slice: &Slice, condition: Option<&Value>, after: &Value) -> Result<Value, Failure> {
        let lacks_shard_doc = self.lacks_shard_doc.load(Relaxed);
        let mut sort = vec![json!({ &self.schema.time: { "order": "asc", "unmapped_type": "date" } })];
        sort.extend(
            self.schema.order.iter().map(|field| json!({ field: { "order": "asc", "unmapped_type": "long" } })),
        );
        let tiebreakers: &[_] = if lacks_shard_doc { &["_doc", "_id"] } else { &["_shard_doc"] };
        sort.extend(tiebreakers.iter().map(|&field| json!({ field: "asc" })));
        let mut body = json!({ "size": PAGE, "sort": sort });
        if !after.is_null() {
            body["search_after"] = after.clone();
        }
        match self.search(&slice.minutes, condition, body) {
            Err(failure) if failure.is_refusal_with("_shard_doc") && !lacks_shard_doc => {
                self.lacks_shard_doc.store(true, Relaxed);
                self.page(slice, condition, after)
            }
            reply => reply,
        }
    }
}

impl Store for OpenSearch<'_> {
    fn minutes(&self) -> Range<i64> {
        minutes_of(self.options)
    }

    fn count(&self) -> Result<Vec<Count>, Failure> {
        self.count_where(None)
    }

    fn count_errors(&self) -> Result<Vec<Count>, Failure> {
        let fields = [&self.schema.text[..], &self.schema.level].concat();
        self.count_where(Some(&any_of(&fields, |field| json!({ "match": { field: ERROR_WORDS.join(" ") } }))))
    }

    fn read(&self, slice: &Slice, each: &mut EachLine<'_>) -> Result<(), Failure> {
        let condition = match &slice.lines {
            Lines::Of(writers) if writers.iter().all(|writer| !writer.pod.is_empty()) => {
                let pods: BTreeSet<_> = writers.iter().map(|writer| &writer.pod).collect();
                Some(any_of(&self.schema.writer[1], |field| json!({ "terms": { field: pods } })))
            }
            _ => None,
        };
        let mut release = |tied: &mut Vec<Entry>| {
            tied.sort_by_key(|entry| entry.time);
            tied.drain(..)
                .try_for_each(|it| each(Line { writer: &it.writer, time: it.time, level: &it.level, text: &it.text }))
        };
        let (mut after, mut tied) = (Value::Null, Vec::<Entry>::new());
        loop {
            let reply = self.page(slice, condition.as_ref(), &after)?;
            let Some(hits) = reply["hits"]["hits"].as_array() else {
                return Err(Failure::Broken("the answer holds no list of hits".to_owned()));
            };
            for hit in hits {
                let entry = self.schema.entry(hit).ok_or(Failure::Broken("a hit has no time or no source".into()))?;
                if tied.last().is_some_and(|last| last.sorted != entry.sorted) || tied.len() >= MOST_TIED {
                    release(&mut tied)?;
                }
                tied.push(entry);
            }
            match hits.last() {
                Some(last) if last["sort"] == after => return Err(Failure::Broken("it gave a page twice".to_owned())),
                Some(last) if hits.len() >= PAGE => after = last["sort"].clone(),
                _ => return release(&mut tied),
            }
        }
    }
}

impl Drop for OpenSearch<'_> {
    fn drop(&mut self) {
        let id = self.point_in_time().clone();
        let (path, body) = match self.options.kind {
            StoreKind::Elasticsearch => ("/_pit", json!({ "id": id })),
            _ => ("/_search/point_in_time", json!({ "pit_id": [id] })),
        };
        // If this fails, the server frees it after `KEEP_ALIVE`.
        let _ = self.http.json(&Call::new(Method::DELETE, path).json(&body).outlasting_stop());
    }
}
