//! What every format says of an incident under its summary: since when, what changed, and how much is affected.

use super::clock::{Clock, duration, onset};
use super::rollout;
use super::words::{self, counted, number};
use crate::model::report::{Evidence, Incident, Report, Status};

/// In seconds. A first sign that is closer to the onset is not worth a mention.
const LEAST_PAUSE: u64 = 60;

/// Each fact after its label, in the order to show them. Its lists name up to `most` objects or changes.
pub(super) fn of(incident: &Incident, clock: Clock, most: usize) -> Vec<(&'static str, String)> {
    let impact: Vec<_> = words::affects(incident, most).into_iter().chain(counts(incident)).collect();
    let changed = incident.rollout.as_ref().map(|it| rollout::in_words(it, clock, most.max(2))).unwrap_or_default();
    let facts = [("When", when(incident, clock)), ("Changed", changed), ("Impact", impact.join("; "))];
    facts.into_iter().filter(|(_, fact)| !fact.is_empty()).collect()
}

/// "since 10:02:14 UTC (4 minutes), still failing: its pod is not ready; seen 38 times".
pub(super) fn when(incident: &Incident, clock: Clock) -> String {
    let assumed = &incident.time_assumed;
    let length = clock.running_for(incident).map(|seconds| format!(" ({})", duration(seconds))).unwrap_or_default();
    let (times, status) = match incident.status {
        Status::Ongoing => {
            (onset(incident).map(|time| format!("since {}{length}", clock.time(time, assumed))), "still failing")
        }
        Status::Unknown => {
            let span = clock.span(onset(incident), incident.last_seen, assumed);
            (span.map(|span| span + &length), "may still be going on")
        }
        Status::Recovered => (clock.seen(incident), "recovered"),
    };
    let mut when = times.map_or_else(|| status.to_owned(), |times| format!("{times}, {status}"));
    when += &match &incident.status_because {
        // "It is the present state" would only say it again.
        Some(because) if incident.status == Status::Ongoing && because.starts_with("it ") => {
            " at the end of the input".to_owned()
        }
        Some(because) => format!(": {because}"),
        None => String::new(),
    };
    if incident.count > 1 {
        when += &format!("; seen {}", counted(incident.count, "time"));
    }
    let earlier = incident.first_seen.filter(|&first| {
        incident.is_open() && onset(incident).is_some_and(|it| it.seconds_since(first) >= LEAST_PAUSE)
    });
    when.extend(earlier.map(|first| format!("; first seen {}", clock.bare(first, assumed))));
    when
}

/// The impact in numbers, leaving out those that the subjects already give.
pub(super) fn counts(incident: &Incident) -> Vec<String> {
    let impact = &incident.impact;
    let workloads =
        (impact.workloads > incident.subject_count.max(1)).then(|| counted(impact.workloads, "workload") + " in all");
    let pods = match impact.pods_ready.zip(impact.pods_wanted).filter(|(_, wanted)| *wanted > 0) {
        Some((ready, wanted)) => Some(format!("{} of {} ready", number(ready), counted(wanted, "pod"))),
        None => Some(impact.pods.max(incident.pod_count)).filter(|&pods| pods > 0).map(|pods| counted(pods, "pod")),
    };
    let requests = impact.failed_requests.zip(impact.requests).filter(|(failed, all)| *failed > 0 && *all > 0);
    let requests = requests.map(|(failed, all)| {
        let share = match failed.saturating_mul(100) / all {
            0 => "under 1%".to_owned(),
            percent => format!("{percent}%"),
        };
        format!("{} of {} failed ({share})", number(failed), counted(all, "request"))
    });
    let callers = (impact.callers > 0).then(|| format!("called by {}", counted(impact.callers, "workload")));
    [workloads, pods, requests, callers].into_iter().flatten().collect()
}

/// The incidents that it may have led to, each with its number in the report.
pub(super) fn related(incident: &Incident, report: &Report, limit: usize) -> Option<String> {
    let named = incident.related.iter().take(limit).map(|related| {
        let place = report.incidents.iter().filter(|it| it.is_open()).position(|other| other.key == related.key);
        place.map_or_else(|| related.title.clone(), |place| format!("incident {} ({})", place + 1, related.title))
    });
    let more =
        incident.related.len().checked_sub(limit).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    let named = named.collect::<Vec<_>>().join(", ");
    (!named.is_empty()).then(|| format!("possibly the cause of {named}{}", more.unwrap_or_default()))
}

/// "10:02:14, app.log:7".
pub(super) fn when_and_where(evidence: &Evidence, clock: Clock, width: usize) -> String {
    clock.of_evidence(evidence).map(|time| time + ", ").unwrap_or_default() + &words::location(evidence, width)
}
