//! The picture of the way from a cause through the objects that it affects.

use super::card::nested;
use crate::model::report::{Incident, Status};
use crate::render::markup::escape;
use crate::render::{symptoms, words};

/// The list of symptoms under it has them all.
const MOST_STOPS: usize = 7;

/// One object, or a few that have the same trouble.
struct Stop<'a> {
    name: String,
    trouble: &'a str,
    nesting: usize,
    is_over: bool,
}

/// Symptoms that are about the same objects share a stop. Nothing if the trouble stays where it began.
pub(super) fn picture(incident: &Incident) -> String {
    let name = words::affects(incident, 1).unwrap_or_else(|| "Cause".to_owned());
    let mut stops = vec![Stop { name, trouble: &incident.title, nesting: 0, is_over: !incident.is_open() }];
    // The nesting of the stop of the cause, and then of each symptom on the way down to the present one.
    let mut above = vec![0];
    for line in symptoms::lines(incident, false) {
        above.truncate(line.nesting + 1);
        let of_cause = above[line.nesting];
        let name = symptoms::subjects(line.symptom).filter(|name| stops.iter().all(|stop| stop.name != *name));
        let Some(name) = name.filter(|_| stops.len() < MOST_STOPS) else {
            above.push(of_cause);
            continue;
        };
        let is_over = line.symptom.status == Status::Recovered;
        stops.push(Stop { name, trouble: &line.symptom.title, nesting: of_cause + 1, is_over });
        above.push(of_cause + 1);
    }
    if incident.impact.callers > 0 {
        let name = words::counted(incident.impact.callers, "calling workload");
        stops.push(Stop { name, trouble: "May be affected", nesting: 1, is_over: false });
    }
    if stops.len() < 2 {
        return String::new();
    }
    let stop = |stop: &Stop<'_>| {
        let class = if stop.is_over { "stop recovered" } else { "stop" };
        let (name, trouble) = (escape(&stop.name), escape(stop.trouble));
        (stop.nesting, format!("<div class=\"{class}\"><strong>{name}</strong> <span>{trouble}</span></div>"))
    };
    format!("<div class=\"path\">{}</div>", nested("stops", stops.iter().map(stop)))
}
