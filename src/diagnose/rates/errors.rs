//! Errors that no signature knows. One that is new, surges, makes up most of a log or ends it with a trace is a fault.

use std::collections::BTreeMap;

use super::Measurement;
use super::surge::{Slot, highest_stretch, usual_share};
use crate::diagnose::Case;
use crate::diagnose::policy::*;
use crate::diagnose::status::in_words;
use crate::evidence::{Activity, Bucket, Occurrences, Span, Templates};
use crate::model::report::{Confidence, Report};
use crate::model::{Location, ObjectRef, Origin};
use crate::redact::Redactor;

const LONGEST_QUOTE: usize = 150;

/// The logs that are compared with each other: one container over all the pods of a workload, or else one writer.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Program<'a> {
    Workload(ObjectRef, Option<&'a str>),
    Other(Location, &'a Origin),
}

impl<'a> Program<'a> {
    fn of(section: Location, origin: &'a Origin, case: Case<'_>) -> Self {
        let Some(pod) = &origin.pod else { return Self::Other(section, origin) };
        let pod = case.cluster.locate(&ObjectRef::new("Pod", origin.namespace.as_deref(), pod));
        Self::Workload(case.cluster.workload_of(&pod), origin.container.as_deref())
    }
}

type LogKey<'a> = (Location, &'a Origin);

/// One template in the logs of one program.
struct Kind<'a> {
    template: &'a str,
    is_warning: bool,
    by_log: BTreeMap<LogKey<'a>, &'a Occurrences>,
}

/// Why a template stands out.
struct Reason {
    /// As values of the fact.
    words: String,
    /// The stretch of time in which it does.
    window: Option<Slot>,
    confidence: Confidence,
    is_effect: bool,
}

pub(super) fn measure(case: Case<'_>, baseline: Option<&Report>, redactor: Redactor) -> Vec<Measurement> {
    let tally = &case.scanned.tally;
    let tables = [(tally.templates.clustered(), false), (tally.warnings.clustered(), true)];
    let mut programs = BTreeMap::<Program<'_>, (Vec<Kind<'_>>, Vec<LogKey<'_>>)>::new();
    for (templates, is_warning) in &tables {
        for (text, template) in templates {
            let mut by_program = BTreeMap::<_, BTreeMap<_, _>>::new();
            for ((section, origin), occurrences) in &template.by_log {
                let of_program = by_program.entry(Program::of(*section, origin, case)).or_default();
                of_program.insert((*section, &**origin), occurrences);
            }
            for (program, by_log) in by_program {
                programs.entry(program).or_default().0.push(Kind { template: text, is_warning: *is_warning, by_log });
            }
        }
    }
    for (section, origin, _) in tally.logs.iter() {
        if let Some((_, logs)) = programs.get_mut(&Program::of(section, origin, case)) {
            logs.push((section, origin));
        }
    }
    let mut measurements = Vec::new();
    for (mut kinds, logs) in programs.into_values() {
        kinds.sort_by_key(|kind| (kind.is_warning, std::cmp::Reverse(kind.count())));
        let judge = Judge { case, logs: &logs, kinds: &kinds };
        // One template speaks for a program: the others are usually the same failure in other words.
        let against_baseline = |kind| Some((kind, judge.against_baseline(kind, baseline?)?));
        let found = (kinds.iter().find_map(against_baseline))
            .or_else(|| kinds.iter().find_map(|kind| Some((kind, judge.surge(kind)?))))
            .or_else(|| Some((&kinds[0], judge.most_of_the_log()?)));
        match found {
            Some((kind, reason)) => measurements.extend(judge.measurements(kind, &reason, redactor)),
            None => measurements.extend(kinds.iter().find_map(|kind| judge.final_trace(kind, redactor))),
        }
    }
    measurements
}

impl Kind<'_> {
    fn count(&self) -> u64 {
        self.by_log.values().map(|occurrences| occurrences.count).sum()
    }
}

struct Judge<'a> {
    case: Case<'a>,
    logs: &'a [LogKey<'a>],
    kinds: &'a [Kind<'a>],
}

impl Judge<'_> {
    fn activity(&self, (section, origin): LogKey<'_>) -> Option<Span<Activity>> {
        self.case.scanned.tally.logs.get(section, origin)?.activity.resolve(self.case.timeline.anchor(section.source))
    }

    fn times(&self, kind: &Kind<'_>, log: LogKey<'_>) -> Option<Span> {
        kind.by_log.get(&log)?.times.resolve(self.case.timeline.anchor(log.0.source))
    }

    /// The program's logs in order of time, with the lines of some kinds as hits.
    fn slots(&self, kinds: &[Kind<'_>]) -> Vec<Slot> {
        let mut all = Vec::new();
        for &log in self.logs {
            let buckets = self.activity(log).into_iter().flat_map(|span| span.buckets);
            let slot = |it: Bucket<Activity>| Slot { first: it.first, last: it.last, lines: it.value.lines, hits: 0 };
            let mut slots: Vec<_> = buckets.map(slot).collect();
            // A template's buckets are no wider than its log's, so each lies within one.
            for bucket in kinds.iter().filter_map(|kind| self.times(kind, log)).flat_map(|span| span.buckets) {
                let place = slots.partition_point(|slot| slot.first <= bucket.first).saturating_sub(1);
                slots.get_mut(place).into_iter().for_each(|slot| slot.hits += bucket.value);
            }
            all.append(&mut slots);
        }
        all.sort_by_key(|slot| slot.first);
        all
    }

    fn against_baseline(&self, kind: &Kind<'_>, baseline: &Report) -> Option<Reason> {
        let known = baseline.unexplained.iter().filter(|known| Templates::are_same(&known.template, kind.template));
        let before = known.fold(0_u64, |sum, known| sum.saturating_add(known.count));
        // A larger capture has more of everything.
        let larger_by =
            (self.case.scanned.sources.total_lines() as f64 / baseline.coverage.lines.max(1) as f64).max(1.0);
        let stands_out = kind.count() as f64 >= SURGE_FACTOR * before as f64 * larger_by;
        // A report lists no warnings, so it cannot say that one is new.
        (stands_out && kind.count() >= UNKNOWN_ERROR_HITS && !kind.is_warning).then(|| Reason {
            words: format!("in_baseline={before}"),
            window: None,
            confidence: if before == 0 { Confidence::Likely } else { Confidence::Possible },
            is_effect: true,
        })
    }

    fn surge(&self, kind: &Kind<'_>) -> Option<Reason> {
        let slots = (kind.count() >= UNKNOWN_ERROR_HITS).then(|| self.slots(std::slice::from_ref(kind)))?;
        let stretch = highest_stretch(&slots);
        let (before, mut window) = (Slot::sum(&slots[..stretch.start])?, Slot::sum(&slots[stretch.clone()])?);
        let (share, earlier) = (usual_share(&slots[stretch.clone()]), window.first.seconds_since(before.first));
        let per_second = |hits: u64, seconds: u64| hits as f64 / seconds.max(1) as f64;
        // One more hit than was seen keeps a short log from proving that something never happens.
        let is_faster =
            per_second(window.hits, window.seconds()) >= SURGE_FACTOR * per_second(before.hits + 1, earlier);
        // When traffic grows, errors come faster but keep their share.
        let is_larger = share >= SURGE_FACTOR * before.share();
        let least_share = if kind.is_warning { WARNING_SURGE_SHARE } else { ERROR_SURGE_SHARE };
        let stands_out = window.hits >= UNKNOWN_ERROR_HITS && share >= least_share && is_faster && is_larger;
        if !stands_out || earlier < SECONDS_BEFORE_SURGE || window.seconds() < SURGE_SECONDS {
            return None;
        }
        if before.hits == 0 {
            window = Slot::sum(&slots[stretch.start..])?;
        }
        let span = in_words(earlier);
        Some(Reason {
            words: if before.hits == 0 {
                format!("new_after={span}")
            } else {
                format!("before={}\tsurge_after={span}", before.hits)
            },
            window: Some(window),
            confidence: if share >= LARGE_SHARE { Confidence::Likely } else { Confidence::Possible },
            is_effect: false,
        })
    }

    fn most_of_the_log(&self) -> Option<Reason> {
        let errors = &self.kinds[..self.kinds.partition_point(|kind| !kind.is_warning)];
        let count = errors.iter().map(Kind::count).sum::<u64>();
        let slots = (count >= UNKNOWN_ERROR_HITS).then(|| self.slots(errors))?;
        let logs = self.logs.iter().filter_map(|&(section, origin)| self.case.scanned.tally.logs.get(section, origin));
        let records = logs.map(|log| log.records).sum::<u64>();
        let has_times = Slot::sum(&slots).is_some_and(|timed| 2 * timed.lines >= records);
        let share = if has_times { usual_share(&slots) } else { count as f64 / records.max(1) as f64 };
        (share >= MOST_OF_A_LOG && self.kinds[0].count() > 1).then(|| Reason {
            words: format!("share={:.0}%", 100.0 * share.min(1.0)),
            window: None,
            confidence: Confidence::Likely,
            is_effect: false,
        })
    }

    /// One for each log that has the template within the window.
    fn measurements(&self, kind: &Kind<'_>, reason: &Reason, redactor: Redactor) -> Vec<Measurement> {
        let name = if kind.is_warning { "unknown-warnings" } else { "unknown-errors" };
        let total = reason.window.map_or(kind.count(), |window| window.hits);
        let measurement = |(&log, occurrences): (&LogKey<'_>, &&Occurrences)| {
            let mut span = self.times(kind, log);
            if let Some(window) = reason.window {
                let Span { mut buckets, year_assumed, zone_assumed, .. } = span?;
                buckets.retain(|bucket| bucket.last >= window.first && bucket.first <= window.last);
                span = Some(Span::new(buckets, year_assumed, zone_assumed)?);
            }
            let in_span = span.as_ref().map(|span| span.buckets.iter().map(|bucket| bucket.value).sum());
            Some(Measurement {
                count: in_span.unwrap_or(occurrences.count),
                span,
                confidence: reason.confidence,
                is_effect: reason.is_effect,
                ..measurement(&format!("{name}\ttimes={total}\t{}", reason.words), kind, log, redactor)
            })
        };
        kind.by_log.iter().filter_map(measurement).collect()
    }

    /// A stack trace after which its log does not go on in peace. Traces that come all the time are background.
    fn final_trace(&self, kind: &Kind<'_>, redactor: Redactor) -> Option<Measurement> {
        let is_rare = !kind.is_warning && kind.count() < UNKNOWN_ERROR_HITS;
        let (&log, occurrences) = kind.by_log.iter().rev().find(|(_, it)| is_rare && is_trace(&it.first.text))?;
        let span = self.times(kind, log);
        let later = span.iter().zip(self.activity(log)).flat_map(|(span, activity)| {
            activity.buckets.into_iter().filter(|bucket| bucket.last > span.last).map(|it| it.value.calm_seconds())
        });
        let is_brief = span.as_ref().is_none_or(|span| span.seconds() < SURGE_SECONDS);
        (is_brief && later.sum::<i64>() < CALM_SECONDS_AFTER_BLIP).then(|| Measurement {
            count: occurrences.count,
            span,
            ..measurement("unknown-exception", kind, log, redactor)
        })
    }
}

fn measurement(fact: &str, kind: &Kind<'_>, log: LogKey<'_>, redactor: Redactor) -> Measurement {
    let sample = kind.by_log[&log].first.clone();
    let template = xxhash_rust::xxh3::xxh3_64(kind.template.as_bytes()) as u32;
    // Masked first, since a secret that has been cut may no longer be recognised.
    let error = quote(&Redactor { anonymize: false, ..redactor }.text(&sample.text));
    let writer = [&log.1.namespace, &log.1.pod].map(|name| name.as_deref().unwrap_or_default()).join("/");
    Measurement {
        fact: format!("fact {fact}\twriter={writer}\ttemplate_id={template:08x}\terror={error}"),
        section: log.0,
        sample,
        count: 0,
        span: None,
        status: None,
        confidence: Confidence::Likely,
        is_effect: false,
        is_unexplained: true,
        requests: None,
        counted: None,
    }
}

fn is_trace(text: &str) -> bool {
    text.lines().skip(1).any(|line| line.starts_with("at ") || line.starts_with("File \"") || line.starts_with("#0 "))
}

/// The innermost cause of a trace, or else the message without the times, levels and ids at its start.
fn quote(text: &str) -> String {
    let innermost = text.lines().rev().find_map(|line| line.strip_prefix("Caused by: ").or(line.strip_prefix("---> ")));
    let exception = || text.lines().skip(1).take(2).find(|line| line.contains("Exception") && !line.starts_with("at "));
    let line = innermost.or_else(exception).or(text.lines().next()).unwrap_or_default();
    let words: Vec<_> = line.split('\t').next().unwrap_or_default().split_whitespace().collect();
    let is_header = |word: &str| word.contains(|c: char| c.is_ascii_digit()) || !word.contains(char::is_lowercase);
    let is_label = |place: usize| words[place].ends_with("ID:") || words[place].ends_with("id:");
    let start = (0..words.len()).find(|&place| !is_header(words[place]) && !is_label(place)).unwrap_or(0);
    let message = words[start..].join(" ").replace('"', "'");
    match message.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &message[..end]),
        None => message,
    }
}
