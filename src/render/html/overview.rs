//! The overview: a row for each open incident, with its hit rate on a shared time axis.

use crate::model::Timestamp;
use crate::model::report::{Incident, Report, TimePart};
use crate::render::clock::{Clock, duration, onset};
use crate::render::markup::escape;
use crate::render::{facts, words};

/// The drawing's own units; the page stretches it.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 24.0;
/// So that a single hit can be seen.
const LEAST_BAR: f64 = 4.0;

struct Axis<'a> {
    start: Timestamp,
    end: Timestamp,
    assumed: &'a [TimePart],
    clock: Clock,
}

impl<'a> Axis<'a> {
    /// From just before the first incident to the end of the input. `None` if no incident has a time.
    fn of(report: &'a Report, incidents: &[&Incident]) -> Option<Self> {
        let first = incidents.iter().filter_map(|incident| incident.first_seen).min()?;
        let last = incidents.iter().filter_map(|incident| incident.last_seen).chain(report.coverage.last_seen);
        let end = last.max()?.max(first);
        let lead_in = Timestamp(first.0.saturating_sub(end.0.saturating_sub(first.0) / 4));
        let start = report.coverage.first_seen.map_or(first, |covered| covered.max(lead_in).min(first));
        Some(Self { start, end, assumed: &report.coverage.time_assumed, clock: Clock::of(report) })
    }

    fn length(&self, seconds: f64) -> f64 {
        seconds / (self.end.0.saturating_sub(self.start.0) as f64 + 1.0) * WIDTH
    }

    fn position(&self, time: Timestamp) -> f64 {
        self.length(time.0.saturating_sub(self.start.0) as f64).clamp(0.0, WIDTH - LEAST_BAR)
    }

    fn labels(&self) -> String {
        let (start, end) = (self.clock.bare(self.start, self.assumed), self.clock.time(self.end, self.assumed));
        format!("<div class=\"axis\"><span>{start}</span><span>{end}</span></div>")
    }

    fn chart(&self, incident: &Incident) -> String {
        let Some(first) = incident.first_seen else { return "<span class=\"dim\">no times</span>".to_owned() };
        let from = self.position(first);
        let span = (self.position(incident.last_seen.unwrap_or(first)) - from).max(LEAST_BAR);
        let mut shapes = format!("<rect class=\"span\" x=\"{from:.1}\" width=\"{span:.1}\" height=\"{HEIGHT}\"/>");
        let peak = incident.timeline.iter().map(|bucket| bucket.count).max().unwrap_or(1) as f64;
        for bucket in incident.timeline.iter().filter(|bucket| bucket.count > 0) {
            let height = (bucket.count as f64 / peak * HEIGHT).max(3.0);
            shapes += &format!(
                "<rect x=\"{:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{height:.1}\"><title>{} in {} from {}</title></rect>",
                self.position(bucket.start),
                HEIGHT - height,
                (self.length(bucket.seconds as f64) * 0.85).max(LEAST_BAR),
                words::counted(bucket.count, "hit"),
                duration(bucket.seconds),
                self.clock.time(bucket.start, &incident.time_assumed),
            );
        }
        let label = facts::when(incident, self.clock);
        format!(
            "<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"{}\">{shapes}</svg>",
            escape(&label)
        )
    }
}

/// Nothing for one incident, which follows at once.
pub(super) fn table(report: &Report, incidents: &[&Incident]) -> String {
    if incidents.len() < 2 {
        return String::new();
    }
    let (axis, clock) = (Axis::of(report, incidents), Clock::of(report));
    let when = axis.as_ref().map(|axis| format!("<th>Since</th><th class=\"chart\">{}</th>", axis.labels()));
    let mut html = format!(
        "<table id=\"overview\">\n<thead><tr><th>#</th><th>State</th><th>Incident</th>{}</tr></thead>\n<tbody>\n",
        when.unwrap_or_default()
    );
    for (index, incident) in incidents.iter().enumerate() {
        let since = onset(incident).map(|time| clock.bare(time, &incident.time_assumed)).unwrap_or_default();
        let when = |axis: &Axis<'_>| {
            format!("<td class=\"since\">{since}</td><td class=\"chart\">{}</td>", axis.chart(incident))
        };
        html += &format!(
            "<tr class=\"{}\" data-incident=\"{anchor}\"><td class=\"dim\">{}</td><td>{}</td>\
             <td><a href=\"#{anchor}\">{}</a> <span class=\"dim\">{}</span></td>{}</tr>\n",
            super::tone(incident),
            index + 1,
            super::badges(incident),
            escape(&incident.title),
            escape(&words::affects(incident, 1).unwrap_or_default()),
            axis.as_ref().map(when).unwrap_or_default(),
            anchor = super::anchor(&incident.key),
        );
    }
    html + "</tbody>\n</table>\n"
}
