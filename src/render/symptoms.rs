//! Words what an incident led to, saying of each symptom only what is news.

use super::words::{self, counted, number};
use crate::model::report::{Incident, Status, Symptom};

/// Deeper symptoms are drawn at this depth.
const MAX_DEPTH: u32 = 4;

pub(super) struct Line<'a> {
    pub symptom: &'a Symptom,
    /// 0 if it follows from the incident itself, and never more than one above that of the line before.
    pub nesting: usize,
    /// Unless it is just what its cause is about.
    subject: Option<String>,
    remarks: Vec<String>,
}

impl Line<'_> {
    /// What follows the title: ": subject (why it was linked)".
    pub fn rest(&self) -> String {
        let subject = self.subject.as_ref().map(|subject| format!(": {subject}")).unwrap_or_default();
        if self.remarks.is_empty() { subject } else { format!("{subject} ({})", self.remarks.join("; ")) }
    }

    pub fn text(&self) -> String {
        self.symptom.title.clone() + &self.rest()
    }
}

/// "deployment shop/web and 3 more".
pub(super) fn subjects(symptom: &Symptom) -> Option<String> {
    let first = words::subject(symptom.subjects.first()?);
    Some(match symptom.subject_count.max(symptom.subjects.len() as u64) - 1 {
        0 => first,
        more => format!("{first} and {} more", number(more)),
    })
}

/// `verbose` gives every subject, count and reason.
pub(super) fn lines(incident: &Incident, verbose: bool) -> Vec<Line<'_>> {
    // What the incident is about, and then each symptom on the way down to the present one.
    let mut above = vec![&incident.subjects];
    let mut reasons = Vec::new();
    let mut lines = Vec::new();
    for symptom in &incident.symptoms {
        above.truncate(symptom.depth.clamp(1, MAX_DEPTH) as usize);
        let of_cause = above[above.len() - 1];
        let is_about_its_cause =
            !symptom.subjects.is_empty() && symptom.subjects.iter().all(|it| of_cause.contains(it));
        let is_news = !is_about_its_cause && !reasons.contains(&&symptom.because);
        reasons.extend(is_news.then_some(&symptom.because));
        let remarks = [
            (incident.is_open() && symptom.status == Status::Recovered).then(|| "over".to_owned()),
            verbose.then(|| format!("seen {}", counted(symptom.count, "time"))),
            (verbose || is_news).then(|| symptom.because.clone()),
        ];
        lines.push(Line {
            symptom,
            nesting: above.len() - 1,
            subject: subjects(symptom).filter(|_| verbose || symptom.subjects != *of_cause),
            remarks: remarks.into_iter().flatten().collect(),
        });
        above.push(&symptom.subjects);
    }
    lines
}

pub(super) fn on_one_line(incident: &Incident, limit: usize) -> Option<String> {
    let more = incident.symptoms.len().checked_sub(limit).filter(|&more| more > 0);
    let shown = lines(incident, false).into_iter().take(limit).map(|line| line.text());
    let parts: Vec<_> = shown.chain(more.map(|more| format!("and {more} more"))).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}
