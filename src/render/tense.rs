//! Words what is over in the past tense. JSON keeps the signatures' own titles.

use crate::english::past;
use crate::model::report::{Incident, Report, Status};

pub(super) fn report(mut report: Report) -> Report {
    report.incidents.iter_mut().chain(&mut report.notes).for_each(incident);
    report.gone.iter_mut().flatten().for_each(put_in_past);
    report
}

pub(super) fn incident(incident: &mut Incident) {
    let is_over = !incident.is_open();
    if is_over {
        put_in_past(incident);
    }
    for symptom in incident.symptoms.iter_mut().filter(|symptom| is_over || symptom.status == Status::Recovered) {
        symptom.title = past(&symptom.title, &[]);
    }
}

fn put_in_past(incident: &mut Incident) {
    let from_input: Vec<_> = incident.values.values().flatten().map(String::as_str).collect();
    incident.summary = past(&incident.summary, &from_input);
    incident.title = past(&incident.title, &[]);
}
