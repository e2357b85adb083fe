//! Adds up the lines, errors and requests of all logs over time.

use super::Builder;
use crate::evidence::Bucket;
use crate::model::Timestamp;
use crate::model::report::Activity;

const MOST_STEPS: u64 = 60;

/// Equal steps over the time that the input covers.
struct Steps(Vec<Activity>);

impl Steps {
    fn new(first: Timestamp, last: Timestamp) -> Self {
        let length = last.seconds_since(first) + 1;
        let seconds = length.div_ceil(MOST_STEPS);
        let step = |number: u64| Activity {
            start: Timestamp(first.0.saturating_add_unsigned(number * seconds)),
            seconds,
            lines: 0,
            errors: 0,
            requests: None,
            failed_requests: None,
        };
        Self((0..length.div_ceil(seconds)).map(step).collect())
    }

    /// Shares a count among the steps that its bucket overlaps, by how far it does.
    fn spread<T>(&mut self, bucket: &Bucket<T>, count: u64, field: impl Fn(&mut Activity) -> &mut u64) {
        let length = u128::from(bucket.last.seconds_since(bucket.first)) + 1;
        let before = |time: i64| {
            let elapsed = u128::from(Timestamp(time).seconds_since(bucket.first)).min(length);
            (u128::from(count) * elapsed).div_ceil(length) as u64
        };
        for step in &mut self.0 {
            let (start, end) = (step.start.0, step.start.0.saturating_add_unsigned(step.seconds));
            if start <= bucket.last.0 && end > bucket.first.0 {
                *field(step) += before(end) - before(start);
            }
        }
    }
}

impl Builder<'_> {
    /// Empty if no log has times.
    pub(super) fn activity(&self) -> Vec<Activity> {
        let Some(span) = &self.timeline.span else { return Vec::new() };
        let mut steps = Steps::new(span.first, span.last);
        for (section, _, log) in self.scanned.tally.logs.iter() {
            for bucket in log.activity.spans(self.timeline.anchor(section.source)).flat_map(|span| span.buckets) {
                steps.spread(&bucket, bucket.value.lines, |step| &mut step.lines);
                steps.spread(&bucket, bucket.value.errors, |step| &mut step.errors);
            }
        }
        for route in self.scanned.tally.requests.sorted().into_iter().filter(|route| route.id.is_timed) {
            for bucket in route.span(self.timeline.anchor(route.source)).into_iter().flat_map(|span| span.buckets) {
                let (counts, failed) = (bucket.value, bucket.value.failed);
                steps.spread(&bucket, counts.served + counts.rejected + failed, |step| step.requests.get_or_insert(0));
                steps.spread(&bucket, failed, |step| step.failed_requests.get_or_insert(0));
            }
        }
        if steps.0.iter().any(|step| step.requests.is_some()) {
            for step in &mut steps.0 {
                (step.requests, step.failed_requests) = (step.requests.or(Some(0)), step.failed_requests.or(Some(0)));
            }
        }
        if steps.0.iter().any(|step| step.lines > 0) { steps.0 } else { Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_bucket_is_shared_among_steps_and_loses_nothing() {
        let mut steps = Steps::new(Timestamp(0), Timestamp(599));
        steps.spread(&Bucket { first: Timestamp(15), last: Timestamp(39), value: () }, 101, |step| &mut step.errors);
        let errors: Vec<_> = steps.0.iter().map(|step| step.errors).collect();
        assert_eq!((errors.len(), &errors[..5]), (60, &[0, 21, 40, 40, 0][..]));
    }
}
