//! The overview: a row for each incident, with its hit rate on a shared time axis.

use crate::model::Timestamp;
use crate::model::report::{Incident, Report, TimePart};
use crate::render::clock::{Clock, duration};
use crate::render::markup::escape;
use crate::render::words;

/// The drawing's own units; the page stretches it.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 24.0;
/// So that a single hit can be seen.
const LEAST_BAR: f64 = 4.0;

pub(super) struct Axis<'a> {
    start: Timestamp,
    end: Timestamp,
    assumed: &'a [TimePart],
    clock: Clock,
}

impl<'a> Axis<'a> {
    /// From just before the first incident to the end of the input. `None` if no incident has a time.
    pub fn of(report: &'a Report) -> Option<Self> {
        let first = report.incidents.iter().filter_map(|incident| incident.first_seen).min()?;
        let last = report.incidents.iter().filter_map(|incident| incident.last_seen).chain(report.coverage.last_seen);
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
        let label = crate::render::facts::when(incident, self.clock);
        format!(
            "<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"{}\">{shapes}</svg>",
            escape(&label)
        )
    }
}

/// Rows from `folded_from` on are shown on request.
pub(super) fn overview(incidents: &[&Incident], axis: Option<&Axis>, folded_from: usize) -> String {
    if incidents.is_empty() {
        return String::new();
    }
    let when = axis.map(|axis| format!("<th class=\"chart\">{}</th>", axis.labels())).unwrap_or_default();
    let mut html = format!(
        "<table id=\"overview\">\n<thead><tr><th>#</th><th>State</th><th>Incident</th>{when}<th class=\"hits\">Hits</th></tr>\
         </thead>\n<tbody>\n"
    );
    for (index, incident) in incidents.iter().enumerate() {
        let rank = index + 1;
        html += &format!(
            "<tr class=\"{}{}\" data-incident=\"incident-{rank}\"><td class=\"dim\">{rank}</td><td>{}</td>\
             <td><a href=\"#incident-{rank}\">{}</a><div class=\"dim\">{}</div></td>{}<td class=\"hits\">{}</td></tr>\n",
            super::tone(incident),
            if index < folded_from { "" } else { " folded" },
            super::badges(incident),
            escape(&incident.title),
            escape(&words::affects(incident, 1).unwrap_or_default()),
            axis.map(|axis| format!("<td class=\"chart\">{}</td>", axis.chart(incident))).unwrap_or_default(),
            words::number(incident.count),
        );
    }
    html += "</tbody>\n</table>\n";
    if incidents.len() > folded_from {
        let more = words::counted(incidents.len() - folded_from, "more incident");
        html += &format!("<button id=\"unfold\" type=\"button\" hidden>Show {more}</button>\n");
    }
    html
}
