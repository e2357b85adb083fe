//! What leads from a report's incidents back to the records that they were made of.

use std::io;

use crate::diagnose::{Finding, Group};
use crate::evidence::requests::Counted;
use crate::evidence::{Sample, Span};
use crate::input::Input;
use crate::matching::Signatures;
use crate::model::report::Incident;
use crate::model::{Location, ObjectRef};
use crate::scan::{self, Examined, Observer, ScanOptions};

/// One finding of an incident.
#[derive(Clone, Debug)]
pub(super) struct Trace {
    pub incident_key: String,
    pub id: String,
    pub is_symptom: bool,
    pub section: Location,
    pub records: Records,
    pub span: Option<Span>,
    /// Seconds from its first hit to the capture, where a table gives that.
    pub age: Option<u64>,
    pub object: Option<ObjectRef>,
    pub samples: Vec<Sample>,
}

/// How a finding's records are known.
#[derive(Clone, Debug)]
pub(super) enum Records {
    /// By the key of their group of hits.
    Hits(u64),
    /// They share the template and the writer of the first sample, and lie in the span.
    Template,
    Requests(Counted),
    /// Past the limit on groups of hits, only the samples are known.
    Samples,
}

pub(super) fn scan_with_traces(
    signatures: &Signatures,
    inputs: Vec<Input>,
    options: &ScanOptions,
    observer: &mut dyn Observer,
) -> io::Result<(Examined, Vec<Trace>)> {
    let mut traces = Vec::new();
    let mut note = |incident: &Incident, group: &Group, findings: &[Finding<'_>]| {
        for (place, index) in group.all().enumerate() {
            traces.push(Trace::of(&findings[index], incident, place >= group.members.len()));
        }
    };
    let examined = scan::examine(signatures, inputs, options, observer, &mut note)?;
    Ok((examined, traces))
}

impl Trace {
    fn of(finding: &Finding<'_>, incident: &Incident, is_symptom: bool) -> Self {
        let hits = finding.hits;
        Self {
            incident_key: incident.key.clone(),
            id: finding.signature.id.clone(),
            is_symptom,
            section: hits.section,
            records: match finding.measurement {
                Some(measurement) => measurement.counted.clone().map_or(Records::Template, Records::Requests),
                None if hits.is_overflow => Records::Samples,
                None => Records::Hits(hits.key),
            },
            span: finding.span.clone(),
            age: hits.age.map(|age| age.first),
            object: hits.object.clone(),
            samples: finding.samples.iter().map(|&sample| sample.clone()).collect(),
        }
    }
}
