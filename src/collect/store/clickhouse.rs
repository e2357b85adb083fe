//! ClickHouse, over HTTP. It can run all the signatures' literals in one pass, so it tells suspect lines from quiet ones.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::ops::Range;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::Method;

use super::fields::{CONTAINER, LEVEL, NAMESPACE, ORDER, POD, Role, TEXT, TIME};
use super::http::{Call, Failure, Http};
use super::options::QueryOptions;
use super::plan::{Lines, Slice};
use super::suspects::{self, BAD_REQUESTS, ERROR_WORDS, LEVELS, REQUEST_DETAILS, REQUEST_LINES, REQUEST_OUTCOMES};
use super::{Content, Count, EachLine, Line, Store, Writer, minutes_of, seconds_of};
use crate::input::CountedMinute;
use crate::matching::Signatures;

const DEFAULT_TABLE: &str = "otel_logs";
const RESOURCE: &str = "ResourceAttributes";
const LONGEST_ROW: u64 = 64 << 20;
/// A query may have 256 KiB, and the writers that it names need their part.
const LONGEST_TEST: usize = 160 << 10;
/// Past this many, a slice reads all writers and the others are dropped here.
const MOST_NAMED: usize = 20_000;
/// A profile may turn its limits into silently partial answers, and a query should end when its client has gone.
const SETTINGS: [(&str, &str); 6] = [
    ("skip_unavailable_shards", "0"),
    ("timeout_overflow_mode", "throw"),
    ("read_overflow_mode", "throw"),
    ("result_overflow_mode", "throw"),
    ("group_by_overflow_mode", "throw"),
    ("cancel_http_readonly_queries_on_client_close", "1"),
];

pub(super) struct ClickHouse<'a> {
    options: &'a QueryOptions,
    server: Server<'a>,
    table: String,
    /// Names `lt_text`, `lt_pod` and the rest for the query that follows.
    with: String,
    times: Vec<String>,
    conditions: Vec<String>,
    order: String,
    /// `None` if any line may matter, or the server cannot tell.
    is_suspect: Option<String>,
}

struct Server<'a> {
    http: &'a Http<'a>,
    call: Call,
}

impl<'a> Server<'a> {
    fn connect(http: &'a Http<'a>) -> Result<Self, Failure> {
        let mut server = Self { http, call: Call::new(Method::POST, "/") };
        // A user who is read-only at level 1 may change no setting, and one at level 2 any but that.
        let level = server.strings("SELECT value FROM system.settings WHERE name = 'readonly'")?.concat();
        if level != "1" {
            let settings = SETTINGS.into_iter().chain((level != "2").then_some(("readonly", "2")));
            server.call = settings.fold(server.call, |call, (name, value)| call.parameter(name, value));
        }
        Ok(server)
    }

    fn rows<T: DeserializeOwned>(
        &self,
        sql: &str,
        mut each: impl FnMut(T) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let call = self.call.clone().body("text/plain; charset=utf-8", format!("{sql}\nFORMAT JSONEachRow"));
        let (mut body, mut row) = (self.http.stream(&call)?, Vec::new());
        while body.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut row)? > 0 {
            let parsed = serde_json::from_str(&String::from_utf8_lossy(&row));
            match parsed {
                Ok(parsed) => each(parsed)?,
                // After HTTP 200, an error can only come in the body. The server may then cut the connection.
                Err(_) => {
                    let _ = body.take(4096).read_to_end(&mut row);
                    let text = String::from_utf8_lossy(&row);
                    let words = text.find("Code: ").map_or("a row is damaged", |start| &text[start..]);
                    return Err(self.http.broken("the query failed after it had begun to answer", words));
                }
            }
            row.clear();
        }
        Ok(())
    }

    /// The column `value` of each row.
    fn strings(&self, sql: &str) -> Result<Vec<String>, Failure> {
        #[derive(Deserialize)]
        struct Row {
            value: String,
        }
        let mut values = Vec::new();
        self.rows(sql, |row: Row| {
            values.push(row.value);
            Ok(())
        })?;
        Ok(values)
    }

    /// Whether the server takes such a query.
    fn allows(&self, sql: &str) -> Result<bool, Failure> {
        match self.rows(sql, |_: serde::de::IgnoredAny| Ok(())) {
            Err(Failure::Status(_, message)) if message.contains("Code: ") => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

fn quoted(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")))
}

fn string(text: &str) -> String {
    quoted(text, '\'')
}

fn identifier(name: &str) -> String {
    quoted(name, '`')
}

fn matches_any(text: &str, patterns: &[impl AsRef<str>]) -> String {
    let patterns: Vec<_> = patterns.iter().map(|pattern| string(pattern.as_ref())).collect();
    format!("multiMatchAny({text}, [{}])", patterns.join(","))
}

/// The type of each column.
struct Columns(BTreeMap<String, String>);

impl Columns {
    /// A column, or a key in a map or JSON column, as `Column['key']` or `Column.key`.
    fn expression(&self, name: &str) -> Option<String> {
        if self.0.contains_key(name) {
            return Some(identifier(name));
        }
        let (column, key) = name.strip_suffix("']").map_or(name.split_once('.'), |name| name.split_once("['"))?;
        match self.0.get(column)? {
            kind if kind.starts_with("Map(") => Some(format!("{}[{}]", identifier(column), string(key))),
            kind if kind.starts_with("JSON") => Some(format!("{}.{}", identifier(column), identifier(key))),
            _ => None,
        }
    }

    fn find(&self, role: Role, given: &Option<String>) -> Option<String> {
        let names = role.names(given);
        let as_column = |name: &String| self.expression(name).or_else(|| self.expression(&name.replace('.', "_")));
        let is_attribute = |name: &&String| name.starts_with("k8s.") || (given.is_some() && name.contains('.'));
        let as_attribute = |name: &String| self.expression(&format!("{RESOURCE}.{name}"));
        names.iter().find_map(as_column).or_else(|| names.iter().filter(is_attribute).find_map(as_attribute))
    }

    fn text(&self, name: &str) -> Option<String> {
        self.expression(name).map(|expression| as_text(Some(expression)))
    }
}

fn as_text(expression: Option<String>) -> String {
    expression.map_or("''".to_owned(), |expression| format!("ifNull(toString({expression}), '')"))
}

/// OpenTelemetry's SDKs keep an exception out of the body, in attributes.
fn with_exception(text: String, columns: &Columns) -> String {
    [("exception.message", ": "), ("exception.stacktrace", "\n")].into_iter().fold(text, |text, (key, separator)| {
        let Some(more) = columns.text(&format!("LogAttributes.{key}")) else { return text };
        format!("concat({text}, if({more} = '', '', concat({}, {more})))", string(separator))
    })
}

impl<'a> ClickHouse<'a> {
    pub fn open(options: &'a QueryOptions, signatures: &Signatures, http: &'a Http<'a>) -> Result<Self> {
        let server = Server::connect(http)?;
        let name = options.index.as_deref().unwrap_or(DEFAULT_TABLE);
        let table = name.splitn(2, '.').map(identifier).collect::<Vec<_>>().join(".");
        let columns = describe(&server, &table)?;
        let given = &options.fields;
        let find = |role: Role, given: &Option<String>, is_needed: bool| {
            let found = columns.find(role, given);
            role.check(found.is_some(), is_needed, given, || Ok(columns.0.keys().cloned().collect())).map(|()| found)
        };
        let time = find(TIME, &given.time, true)?.unwrap_or_default();
        let text = with_exception(as_text(find(TEXT, &given.text, true)?), &columns);
        let namespace = as_text(find(NAMESPACE, &given.namespace, options.namespace.is_some())?);
        let (pod, mut container) =
            (as_text(find(POD, &given.pod, true)?), as_text(find(CONTAINER, &given.container, false)?));
        // Outside Kubernetes, OpenTelemetry knows only the service.
        if let Some(service) = columns.text("ServiceName") {
            container = format!("if(lt_pod = '', {service}, {container})");
        }
        let with = format!(
            "WITH {text} AS lt_text, lower(lt_text) AS lt_lower, {} AS lt_level, {namespace} AS lt_namespace, \
             {pod} AS lt_pod, {container} AS lt_container, \
             toUnixTimestamp(toDateTime(assumeNotNull({time}))) AS lt_second, intDiv(lt_second, 60) AS lt_minute",
            as_text(find(LEVEL, &given.level, false)?)
        );
        // Within a part, rows that tie on the table's key stay in the order in which they were inserted.
        let mut order: Vec<_> = [time.clone()].into_iter().chain(find(ORDER, &given.order, false)?).collect();
        if server.allows(&format!("SELECT _block_number, _part_offset FROM {table} LIMIT 0"))? {
            order.push("_block_number, _part_offset".to_owned());
        }
        // The key of OpenTelemetry's table has the time in whole seconds, and only that column prunes.
        let times = [time].into_iter().chain(columns.expression("TimestampTime").filter(|_| given.time.is_none()));
        let is_suspect = suspects::patterns(signatures).filter(|_| !options.all_lines).map(|patterns| {
            format!("({} OR {})", matches_any("lt_lower", &patterns), matches_any("lower(lt_level)", &LEVELS[..2]))
        });
        let probe = format!("SELECT {} AS found", matches_any("materialize('a')", &["a+"]));
        let is_suspect = match is_suspect.filter(|test| test.len() <= LONGEST_TEST) {
            Some(test) if server.allows(&probe)? => Some(test),
            _ => None,
        };
        let (times, conditions, order) = (times.collect(), conditions(options, &columns)?, order.join(", "));
        Ok(Self { options, server, table, with, times, conditions, order, is_suspect })
    }

    fn count_where(&self, condition: &str, is_suspect: Option<&str>) -> Result<Vec<Count>, Failure> {
        let (mut with, mut numbers, mut shapes) = (self.with.clone(), vec!["lt_minute", "count()"], "");
        if let Some(is_suspect) = is_suspect {
            let [is_line, has_outcome, has_detail, is_bad] =
                [&REQUEST_LINES[..], &REQUEST_OUTCOMES, &REQUEST_DETAILS, &BAD_REQUESTS]
                    .map(|it| matches_any("lt_lower", it));
            with += &format!(
                ", {is_suspect} AS lt_suspect, ({is_line} OR ({has_outcome} AND {has_detail})) AS lt_request, \
                 (lt_request AND {is_bad}) AS lt_bad, bitShiftLeft(toUInt64(1), lt_second % 60) AS lt_bit, \
                 replaceRegexpAll(substring(if(lt_suspect, lt_lower, ''), 1, 200), '[a-z0-9-]*[0-9][a-z0-9-]*', '') AS lt_shape"
            );
            numbers.extend([
                "countIf(lt_suspect)",
                "groupBitOrIf(lt_bit, NOT lt_suspect)",
                "groupBitOrIf(lt_bit, lt_suspect)",
                "countIf(lt_request)",
                "countIf(lt_bad)",
                "countIf(lt_request AND lt_suspect)",
            ]);
            // The least hashes, so that the same rows give the same answer.
            shapes = ", arraySlice(arraySort(groupUniqArrayIf(CRC32(lt_shape), lt_suspect)), 1, 32) AS lt_shapes";
        }
        let numbers: Vec<_> = numbers.iter().map(|number| format!("toString({number})")).collect();
        let sql = format!(
            "{with} SELECT lt_namespace, lt_pod, lt_container, concat({}) AS lt_numbers{shapes} {} AND {condition} \
             GROUP BY lt_namespace, lt_pod, lt_container, lt_minute",
            numbers.join(", ' ', "),
            self.rows_of(&self.minutes())
        );
        let mut counts = Vec::new();
        self.server.rows(&sql, |row: CountRow| {
            counts.push(row.count().ok_or(Failure::Broken("a count is not a number".to_owned()))?);
            Ok(())
        })?;
        Ok(counts)
    }

    fn rows_of(&self, minutes: &Range<i64>) -> String {
        let Range { start, end } = seconds_of(self.options, minutes);
        let times =
            self.times.iter().map(|time| format!("{time} >= toDateTime({start}) AND {time} < toDateTime({end})"));
        let conditions: Vec<_> = times.chain(self.conditions.iter().cloned()).collect();
        format!("FROM {} WHERE {}", self.table, conditions.join(" AND "))
    }
}

fn describe(server: &Server<'_>, table: &str) -> Result<Columns> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
        r#type: String,
    }
    let mut columns = BTreeMap::new();
    let outcome = server.rows(&format!("DESCRIBE TABLE {table}"), |row: Row| {
        columns.insert(row.name, row.r#type);
        Ok(())
    });
    if let Err(Failure::Status(404, _)) = outcome {
        let tables = server.strings(
            "SELECT concat(database, '.', name) AS value FROM system.tables \
             WHERE lower(database) NOT IN ('system', 'information_schema') ORDER BY value LIMIT 80",
        )?;
        bail!("there is no table {table}; name one with --table. The tables are: {tables:?}");
    }
    Ok(outcome.map(|()| Columns(columns))?)
}

fn conditions(options: &QueryOptions, columns: &Columns) -> Result<Vec<String>> {
    let mut conditions = Vec::new();
    conditions.extend(options.namespace.as_ref().map(|name| format!("lt_namespace = {}", string(name))));
    conditions.extend(options.pod_pattern().map(|it| format!("match(lt_pod, {})", string(&format!("^(?:{it})$")))));
    for label in &options.labels {
        let prefixes = ["k8s.pod.label.", "k8s.pod.labels.", ""].map(|prefix| format!("{RESOURCE}.{prefix}"));
        let names = prefixes.iter().map(String::as_str).chain(["labels.", ""]).map(|it| format!("{it}{}", label.key));
        let places: Vec<_> = names.filter_map(|name| columns.text(&name)).collect();
        if places.is_empty() {
            bail!("no column holds the label {}. The columns are: {:?}", label.key, Vec::from_iter(columns.0.keys()));
        }
        let negation = if label.is_equal { "" } else { "NOT " };
        conditions.push(format!("{negation}has([{}], {})", places.join(", "), string(&label.value)));
    }
    // The line break ends any comment in it.
    conditions.extend(options.filter.as_ref().map(|filter| format!("({filter}\n)")));
    Ok(conditions)
}

/// A short name for a writer, which both ends can work out. Two that share one only bring more lines.
const CHECKSUM: &str = "CRC32(concat(lt_namespace, '/', lt_pod, '/', lt_container))";

fn checksum(Writer { namespace, pod, container }: &Writer) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(format!("{namespace}/{pod}/{container}").as_bytes());
    crc.sum().to_string()
}

/// Numbers come as text, since a setting decides whether JSON quotes the large ones.
#[derive(Deserialize)]
struct CountRow {
    lt_namespace: String,
    lt_pod: String,
    lt_container: String,
    lt_numbers: String,
    #[serde(default)]
    lt_shapes: Vec<u32>,
}

impl CountRow {
    fn count(self) -> Option<Count> {
        let numbers: Vec<u64> = self.lt_numbers.split(' ').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [minute, lines, ref rest @ ..] = numbers[..] else { return None };
        let minute = i64::from(u32::try_from(minute).ok()?);
        let content = match *rest {
            [suspects, seconds, fetched_seconds, requests, bad_requests, suspect_requests] => {
                let quiet =
                    CountedMinute { start: minute * 60, lines: lines.checked_sub(suspects)?, seconds, fetched_seconds };
                let has_suspect_request = suspect_requests > 0;
                Some(Content { suspects, shapes: self.lt_shapes, quiet, requests, bad_requests, has_suspect_request })
            }
            _ => None,
        };
        let writer = Writer { namespace: self.lt_namespace, pod: self.lt_pod, container: self.lt_container };
        Some(Count { writer, minute, lines, content })
    }
}

#[derive(Deserialize)]
struct LineRow {
    lt_namespace: String,
    lt_pod: String,
    lt_container: String,
    lt_time: String,
    lt_level: String,
    lt_text: String,
}

impl Store for ClickHouse<'_> {
    fn minutes(&self) -> Range<i64> {
        minutes_of(self.options)
    }

    fn count(&self) -> Result<Vec<Count>, Failure> {
        self.count_where("1", self.is_suspect.as_deref())
    }

    fn count_errors(&self) -> Result<Vec<Count>, Failure> {
        self.count_where(&format!("match(concat(lt_lower, lower(lt_level)), '{}')", ERROR_WORDS.join("|")), None)
    }

    fn read(&self, slice: &Slice, each: &mut EachLine<'_>) -> Result<(), Failure> {
        let tests = match &slice.lines {
            Lines::Of(writers) if writers.len() <= MOST_NAMED => {
                vec![format!("{CHECKSUM} IN ({})", Vec::from_iter(writers.iter().map(checksum)).join(","))]
            }
            Lines::All | Lines::Of(_) => vec!["1".to_owned()],
            Lines::SuspectsAnd(whole) => {
                let pairs: Vec<_> =
                    whole.iter().map(|(minute, writer)| format!("({minute},{})", checksum(writer))).collect();
                let is_whole = (!pairs.is_empty()).then(|| format!("(lt_minute, {CHECKSUM}) IN ({})", pairs.join(",")));
                is_whole.into_iter().chain(self.is_suspect.clone()).collect()
            }
        };
        let sql = format!(
            "{} SELECT lt_namespace, lt_pod, lt_container, lt_level, lt_text, \
             toString(toUnixTimestamp64Nano(toDateTime64(assumeNotNull({}), 9))) AS lt_time {} AND ({}) ORDER BY {}",
            self.with,
            self.times[0],
            self.rows_of(&slice.minutes),
            tests.join(" OR "),
            self.order
        );
        self.server.rows(&sql, |row: LineRow| {
            let writer = Writer { namespace: row.lt_namespace, pod: row.lt_pod, container: row.lt_container };
            let time = row.lt_time.parse().map_err(|_| Failure::Broken("a time is not a number".to_owned()))?;
            each(Line { writer: &writer, time, level: &row.lt_level, text: &row.lt_text })
        })
    }
}
