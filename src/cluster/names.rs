//! What the name of a pod or ReplicaSet says about its owner, and a host name about its Service.

use crate::model::ObjectRef;
use crate::model::object::is_generated;

const STATIC_PODS: [&str; 4] = ["kube-apiserver-", "kube-controller-manager-", "kube-scheduler-", "etcd-"];

/// `etcd` for `etcd-cp-1`: the kubelet names a static pod after its manifest and its node.
pub(crate) fn static_pod_program<'a>(pod: &'a ObjectRef, node: Option<&str>) -> Option<&'a str> {
    if let Some(node) = node {
        return pod.name.strip_suffix(node)?.strip_suffix('-');
    }
    let may_be_static =
        pod.namespace.as_deref().is_none_or(|name| name == "kube-system") && owners_of(&pod.name).is_empty();
    STATIC_PODS.into_iter().find(|prefix| may_be_static && pod.name.starts_with(prefix))?.strip_suffix('-')
}

/// `cart` for the Services `cartservice`, `cart-service` and `cart`.
pub(crate) fn stem_of_service(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    letters.to_ascii_lowercase().trim_end_matches("service").trim_end_matches("svc").to_owned()
}

/// `cart` for `CART_SERVICE_ADDR`.
pub(crate) fn stem_of_variable(variable: &str) -> Option<String> {
    Some(stem_of_service(variable.rsplit_once('_').map_or(variable, |(stem, _)| stem))).filter(|stem| !stem.is_empty())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The Deployment of a ReplicaSet.
pub(crate) fn deployment_of(replica_set: &str) -> Option<&str> {
    let (stem, hash) = replica_set.rsplit_once('-')?;
    ((6..=10).contains(&hash.len()) && (is_generated(hash) || is_number(hash))).then_some(stem)
}

/// The CronJob of a Job, whose name ends in its scheduled time in minutes since 1970.
pub(crate) fn cron_job_of(job: &str) -> Option<&str> {
    let (stem, minutes) = job.rsplit_once('-')?;
    (minutes.len() == 8 && is_number(minutes) && minutes.starts_with(['2', '3'])).then_some(stem)
}

/// The owners that a pod of this name may have, as kind and name, the likeliest first.
pub(crate) fn owners_of(pod: &str) -> Vec<(&'static str, &str)> {
    const LONGEST_NAME: usize = 63;
    const JOB_WORDS: [&str; 8] = ["job", "migrat", "install", "hook", "init", "backup", "admission-", "setup"];
    let Some((stem, suffix)) = pod.rsplit_once('-') else { return Vec::new() };
    if pod.len() == LONGEST_NAME && suffix.len() > 5 && is_generated(suffix) {
        // The hash was cut to make room for the random suffix.
        return vec![("Deployment", stem)];
    }
    if is_number(suffix) && suffix.len() <= 3 {
        let is_static = STATIC_PODS.iter().any(|prefix| stem.starts_with(prefix));
        return if is_static { Vec::new() } else { vec![("StatefulSet", stem)] };
    }
    if suffix.len() != 5 || !(is_generated(suffix) || deployment_of(stem).is_some()) {
        return Vec::new();
    }
    let mut owners = Vec::new();
    owners.extend(cron_job_of(stem).map(|name| ("CronJob", name)));
    owners.extend(deployment_of(stem).map(|name| ("Deployment", name)));
    if JOB_WORDS.iter().any(|word| stem.contains(word)) && !stem.contains("webhook") {
        owners.push(("Job", stem));
    }
    owners.extend(["DaemonSet", "Job", "ReplicaSet", "ReplicationController"].map(|kind| (kind, stem)));
    owners
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_their_likeliest_owner() {
        let owner = |pod| owners_of(pod).first().copied();
        assert_eq!(owner("web-api-6d4cf56db6-x2x9k"), Some(("Deployment", "web-api")));
        assert_eq!(owner("report-29012345-x2x9k"), Some(("CronJob", "report")));
        assert_eq!(owner("db-migrate-x2x9k"), Some(("Job", "db-migrate")));
        assert_eq!(owner("kube-proxy-x2x9k"), Some(("DaemonSet", "kube-proxy")));
        assert_eq!(owner("etcd-2"), Some(("StatefulSet", "etcd")));
        assert_eq!(owner("etcd-master-2"), None);
        assert_eq!(owner("debug-shell"), None);
    }
}
