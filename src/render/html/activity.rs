//! The picture of errors and failed requests over time, with marks for rollouts and for where incidents began.

use crate::model::Timestamp;
use crate::model::report::{Activity, Incident, Report};
use crate::render::clock::{Clock, duration, onset};
use crate::render::markup::escape;
use crate::render::rollout;
use crate::render::words::{counted, number, total};

/// Fewer steps, or errors, show no course.
const LEAST_STEPS: usize = 5;
const LEAST_COUNT: u64 = 5;
const MOST_MARKS: usize = 9;
/// In percent of the height, so that a single error can be seen.
const LEAST_BAR: f64 = 4.0;

pub(super) fn chart(report: &Report, shown: &[&Incident]) -> String {
    let (steps, clock, assumed) = (&report.activity, Clock::of(report), &report.coverage.time_assumed);
    let errors = series(report, "errors", "error", |step| step.errors);
    let failed = series(report, "failed", "failed request", |step| step.failed_requests.unwrap_or(0));
    let Some((first, last)) = steps.first().zip(steps.last()) else { return String::new() };
    if steps.len() < LEAST_STEPS || (errors.is_empty() && failed.is_empty()) {
        return String::new();
    }
    let length = last.start.seconds_since(first.start).saturating_add(last.seconds).max(1);
    // The attributes that put a mark in its place, and name it.
    let at = |time: Timestamp, class: &str, what: &str| {
        let percent = time.seconds_since(first.start).min(length) as f64 / length as f64 * 100.0;
        let side = if percent > 85.0 {
            " late"
        } else if percent < 20.0 {
            " early"
        } else {
            ""
        };
        let title = format!("{}: {}", clock.time(time, assumed), escape(what));
        format!("class=\"moment {class}{side}\" style=\"left:{percent:.1}%\" title=\"{title}\"")
    };
    let mut marks = String::new();
    for one in report.rollouts.iter().rev().take(MOST_MARKS) {
        let Some(time) = one.time.filter(|&time| time >= first.start) else { continue };
        let (place, name) = (at(time, "rollout", &rollout::name(one)), escape(&one.workload.name));
        marks += &format!("<div {place}><span>rollout of {name}</span></div>");
    }
    for (index, incident) in shown.iter().enumerate().take(MOST_MARKS).rev() {
        let Some(time) = onset(incident) else { continue };
        let (place, anchor) = (at(time, &super::tone(incident), &incident.title), super::anchor(&incident.key));
        marks += &format!("<a {place} href=\"#{anchor}\"><span>{}</span></a>", index + 1);
    }
    format!(
        "<figure id=\"activity\"><div class=\"plot\">{errors}{failed}{marks}</div>\
         <div class=\"axis dim\"><span>{}</span><span>{}</span></div></figure>\n",
        clock.bare(first.start, assumed),
        clock.time(report.coverage.last_seen.unwrap_or(last.start), assumed),
    )
}

/// A row of bars on its own scale. Nothing if there is next to nothing to count.
fn series(report: &Report, class: &str, noun: &str, count: fn(&Activity) -> u64) -> String {
    let (steps, sum) = (&report.activity, total(report.activity.iter().map(count)));
    let Some(highest) = steps.iter().max_by_key(|step| count(step)).filter(|_| sum >= LEAST_COUNT) else {
        return String::new();
    };
    let (peak, each) = (count(highest), duration(highest.seconds));
    let bars = steps.iter().enumerate().filter(|(_, step)| count(step) > 0).map(|(place, step)| {
        let height = (count(step) as f64 / peak as f64 * 100.0).max(LEAST_BAR);
        format!(
            "<rect x=\"{place}\" y=\"{:.0}\" width=\"0.88\" height=\"{height:.0}\"><title>{} from {}</title></rect>",
            100.0 - height,
            counted(count(step), noun),
            Clock::of(report).time(step.start, &report.coverage.time_assumed),
        )
    });
    let label = format!("{}, up to {} in {each}", counted(sum, noun), number(peak));
    format!(
        "<div class=\"series {class}\"><div class=\"legend dim\">{label}</div>\
         <svg viewBox=\"0 0 {} 100\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"{label}\">{}</svg></div>",
        steps.len(),
        bars.collect::<String>(),
    )
}
