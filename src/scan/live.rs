//! Turns successive reports into events, so that each change is announced once.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::report::{Incident, LiveChange, LiveEvent};

#[derive(Default)]
pub(super) struct Announced(BTreeMap<String, Announcement>);

/// What has been said of one incident.
#[derive(Default)]
struct Announcement {
    is_open: bool,
    reason: Option<String>,
    symptoms: BTreeSet<String>,
    subjects: u64,
}

impl Announced {
    pub fn changes(&mut self, incidents: Vec<Incident>) -> Vec<LiveEvent> {
        // An incident that has become another's symptom is gone from the list, and the cause is announced instead.
        let mut before = std::mem::take(&mut self.0);
        let mut events = Vec::new();
        for incident in incidents {
            let mut announced = before.remove(&incident.key).unwrap_or_default();
            let symptoms_known = announced.symptoms.len();
            announced.symptoms.extend(incident.symptoms.iter().map(|symptom| symptom.id.clone()));
            // Doubling keeps a fault that spreads over hundreds of workloads to a few announcements.
            let has_spread = incident.subject_count >= 2 * announced.subjects.max(1);
            let event = match (announced.is_open, incident.is_open()) {
                (false, true) => Some(LiveChange::Opened),
                (true, false) => Some(LiveChange::Recovered),
                (true, true)
                    if has_spread
                        || announced.symptoms.len() > symptoms_known
                        || announced.reason != incident.reason =>
                {
                    Some(LiveChange::Updated)
                }
                _ => None,
            };
            if event.is_some() {
                announced = Announcement {
                    is_open: incident.is_open(),
                    reason: incident.reason.clone(),
                    subjects: incident.subject_count,
                    ..announced
                };
            }
            self.0.insert(incident.key.clone(), announced);
            events.extend(event.map(|event| LiveEvent { event, incident }));
        }
        events
    }
}
