//! Every threshold of the diagnosis, with its reason. Times are in seconds.

const MINUTE: u64 = 60;

// Episodes

/// Hits further apart than this are separate bursts. Clients that retry do so more often.
pub(super) const BURST_GAP: u64 = 2 * MINUTE;
/// Two or three bursts can be chance. This many give a period.
pub(super) const BURSTS_FOR_PERIOD: usize = 4;
/// An hourly job is the slowest thing whose next failure is still worth waiting for.
pub(super) const LONGEST_PERIOD: u64 = 65 * MINUTE;
/// Only hits this close count together towards a signature's threshold. The kubelet backs off to five minutes, and
/// informers resync as often; anything rarer is a series of blips.
pub(super) const THRESHOLD_GAP: u64 = 6 * MINUTE;
/// Fewer hits, or a shorter run, may be one attempt that logged several lines.
pub(super) const REPEATING_HITS: u64 = 3;
pub(super) const REPEATING_SECONDS: u64 = 10;
/// A fault is still on schedule until this many of its usual pauses have passed.
pub(super) const PAUSES_ON_SCHEDULE: u64 = 2;

// Recovery by quiet

/// A log must go on without the fault for this long,
pub(super) const QUIET_SECONDS: u64 = 2 * MINUTE;
/// and for this many of the fault's usual pauses. Hits that come at random leave such a gap 3 times in 100.
pub(super) const QUIET_PAUSES: u64 = 5;
/// It must also have this many seconds with lines and no error, as a paste may join a few lines from different hours.
pub(super) const CALM_SECONDS: i64 = 10;
/// Or this many seconds with any lines: a kubelet logs little but errors. It also shows that a process which said
/// that it would exit is running after all.
pub(super) const BUSY_SECONDS: i64 = 100;
/// A blip below its signature's threshold has passed after this many seconds with lines and no error.
pub(super) const CALM_SECONDS_AFTER_BLIP: i64 = 3;
/// From this many hits on, a blip must also have been over for as long as it lasted.
pub(super) const BURST_HITS: u64 = 5;
/// In a log without times, a healthy pod's hits are from its start if this many lines follow, and twice as many as came before.
pub(super) const LINES_AFTER_START: u64 = 30;

// The present

/// A collector reads logs one after another, so a log may end this long before the newest time in its bundle.
pub(super) const COLLECTING_SECONDS: u64 = 10 * MINUTE;
/// Zones differ by a multiple of this, up to `WIDEST_ZONE_OFFSET`.
pub(super) const ZONE_STEP: u64 = 30 * MINUTE;
pub(super) const WIDEST_ZONE_OFFSET: u64 = 14 * 60 * MINUTE;
/// A ready pod that was killed this recently may be about to be killed again.
pub(super) const RECENT_RESTART: u64 = 15 * MINUTE;
/// A subject that fell ill this long after a fault was well in between. A node that runs out of memory may linger for minutes.
pub(super) const WELL_IN_BETWEEN: u64 = 10 * MINUTE;
/// A client that has spent its allowance of events sends one only every five minutes.
pub(super) const EVENT_UPDATE_SECONDS: u64 = 5 * MINUTE;
/// In a snapshot, what last happened this long ago is history even if nothing says how its subject is now.
pub(super) const HISTORY_SECONDS: u64 = 30 * MINUTE;
/// A ready pod flaps if its probes or runs failed this often, over this long.
pub(super) const FLAPPING_HITS: u64 = 5;
pub(super) const FLAPPING_SECONDS: u64 = 5 * MINUTE;
/// Work never succeeds, though its pod is ready, if it has failed for this long or this often.
pub(super) const PERSISTENT_SECONDS: u64 = MINUTE;
pub(super) const PERSISTENT_HITS: u64 = 20;

// Reasons and links

/// Retries word one fault in many ways. The reason that says most wins, unless the commonest is this many times as frequent.
pub(super) const RAREST_REASON: u64 = 5;
/// A symptom may be logged this long before its cause: a client's timeout is logged late, and clocks differ.
pub(super) const LEAD_SECONDS: u64 = 90;
/// A symptom that has ended must have lasted until its cause began, give or take this much.
pub(super) const CLOCK_SKEW: u64 = 5;
/// A symptom may begin this long after its cause has ended: leases and probes take that long to run out.
pub(super) const LAG_SECONDS: u64 = 3 * MINUTE;
/// Two findings that share only a log or a paste must be this close.
pub(super) const SAME_LOG_SECONDS: u64 = 30 * MINUTE;
/// An error is the last word of a process if the process exits this soon after.
pub(super) const DYING_SECONDS: u64 = 10;
/// A symptom is compared with this many findings of one signature for each name that they share. More are replicas.
pub(super) const MOST_COMPARED: usize = 40;

// One node's network

/// Calls that fail from one node alone point at it once they come from this many workloads, and go to this many hosts.
/// One of either would be that workload's or that host's own fault.
pub(super) const CALLERS_ON_ONE_NODE: usize = 2;
pub(super) const TARGETS_FROM_ONE_NODE: usize = 2;

// Rollouts

/// Yesterday's deploy is still news to whoever is paged. An older one is blamed only while it is stuck half way.
pub(super) const RECENT_ROLLOUT: u64 = 24 * 60 * MINUTE;
/// Trouble begins with a rollout if it shows within this long: pods are replaced in turn, and each pulls and starts.
pub(super) const TROUBLE_AFTER_ROLLOUT: u64 = 15 * MINUTE;
/// Where nothing shows when a pod began to fail, its rollout is blamed only while it is this new.
pub(super) const FRESH_ROLLOUT: u64 = 60 * MINUTE;
/// Trouble that seems to begin this long before a rollout may still be its doing: tables round ages to a minute.
pub(super) const ROLLOUT_LEAD: u64 = MINUTE;
/// A fault of more workloads than this is the cluster's, whatever was rolled out.
pub(super) const MOST_SUSPECTS: usize = 20;
/// Helm dates an upgrade before its hooks run, and by default waits this long for them.
pub(super) const HELM_HOOKS: u64 = 5 * MINUTE;

// Errors that no signature knows

/// Fewer lines of one template are chance.
pub(super) const UNKNOWN_ERROR_HITS: u64 = 10;
/// A surge has this many times the earlier rate. Load alone rarely moves a rate of errors by more than three times.
pub(super) const SURGE_FACTOR: f64 = 5.0;
/// A shorter surge is one failed batch or one restart of a neighbour.
pub(super) const SURGE_SECONDS: u64 = 30;
/// The log must have run for this long before it, or there is nothing to compare with.
pub(super) const SECONDS_BEFORE_SURGE: u64 = 2 * MINUTE;
/// A surge makes up at least this share of the lines while it lasts. Warnings are cheap, so they need more.
pub(super) const ERROR_SURGE_SHARE: f64 = 0.02;
pub(super) const WARNING_SURGE_SHARE: f64 = 0.25;
/// From this share on, a surge is more than possible. A smaller one may be one user's mistakes.
pub(super) const LARGE_SHARE: f64 = 0.25;
/// Errors with this share of the lines need no earlier time to stand out against.
pub(super) const MOST_OF_A_LOG: f64 = 0.5;

// Requests

/// A share has changed if two shares fit the requests better than one by this much, in natural logarithms of the
/// likelihood: some 3,000 times as likely. A change that chance brings about must still pass the limits below.
pub(super) const CHANGE_EVIDENCE: f64 = 8.0;
/// Fewer bad requests are one user's retries. It takes as many good ones to show that a route works.
pub(super) const BAD_REQUESTS: u64 = 10;
/// A share has risen if it is this many times the earlier one.
pub(super) const RISE: f64 = 3.0;
/// This share of failures spends a month's error budget at 99.9% within a day.
pub(super) const RISEN_FAILURE_SHARE: f64 = 0.05;
/// With no better time to compare with, it takes what one broken replica in ten would give.
pub(super) const STEADY_FAILURE_SHARE: f64 = 0.1;
/// Clients' own mistakes are a part of a route's requests. A lost route or key rejects nearly all.
pub(super) const REJECTED_SHARE: f64 = 0.8;
/// Twice the tenth that may lie beyond the usual latency.
pub(super) const SLOW_SHARE: f64 = 0.2;
/// A slow request takes this many times what nine in ten stayed within before. Daily load moves latency by less.
pub(super) const LATENCY_JUMP: u64 = 4;
/// People do not notice a shorter wait, however short it was before.
pub(super) const NOTICEABLE_MICROSECONDS: u64 = 200_000;
/// A duration without a unit may be short after all, so it must jump further.
pub(super) const UNITLESS_LATENCY_JUMP: u64 = 20;
