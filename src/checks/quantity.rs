//! Kubernetes quantities such as `250m` and `1Gi`.

use crate::cluster::Labels;
use crate::cluster::container::{Container, Role};
use crate::cluster::pod_spec::PodSpec;

pub(super) fn parse(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at_checked(text.trim_end_matches(char::is_alphabetic).len())?;
    let power =
        |prefix: &str| (1..).zip(["K", "M", "G", "T", "P", "E"]).find(|(_, known)| *known == prefix).map(|(n, _)| n);
    let scale = match (suffix, suffix.strip_suffix('i')) {
        ("", _) => 1.0,
        ("m", _) => 0.001,
        ("k", _) => 1000.0,
        (_, Some(binary)) => 1024_f64.powi(power(binary)?),
        (decimal, None) => 1000_f64.powi(power(decimal)?),
    };
    // Thousandths are the finest unit, and whole numbers of them compare exactly.
    Some((number.parse::<f64>().ok()? * scale * 1000.0).round())
}

/// One unit, in the scale that [`parse`] gives.
pub(super) const ONE: f64 = 1000.0;

/// The most that a pod's containers need at one time. A sidecar runs beside all that start after it.
pub(super) fn of_containers(pod: &PodSpec, resource: &str, amounts: fn(&Container) -> &Labels) -> f64 {
    let (mut running, mut peak) = (0.0, 0.0);
    for container in &pod.containers {
        // A request that is not set is the limit.
        let amount = amounts(container).get(resource).or(container.limits.get(resource));
        let amount = amount.and_then(|amount| parse(amount)).unwrap_or(0.0);
        peak = f64::max(peak, running + amount);
        running += if container.role == Role::Init { 0.0 } else { amount };
    }
    peak
}

/// What the scheduler and a quota count for a pod.
pub(super) fn requested(pod: &PodSpec, resource: &str) -> f64 {
    let amount = |amounts: &Labels| parse(amounts.get(resource)?);
    let own = amount(&pod.requests).unwrap_or_else(|| of_containers(pod, resource, |container| &container.requests));
    own + amount(&pod.overhead).unwrap_or(0.0)
}

pub(super) fn show(resource: &str, amount: f64) -> String {
    const MIB: f64 = 1024.0 * 1024.0;
    match amount / ONE {
        units if !resource.contains("memory") && !resource.contains("storage") => format!("{units}"),
        bytes if bytes >= 1024.0 * MIB => format!("{}Gi", (bytes / MIB / 102.4).round() / 10.0),
        bytes => format!("{}Mi", (bytes / MIB).round()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_scale() {
        assert_eq!(parse("250m"), parse("0.25"));
        assert_eq!(parse("1Gi"), parse("1048576Ki"));
        assert_eq!(parse("2k"), parse("2e3"));
        assert_eq!(parse("1Qi"), None);
        assert_eq!(show("memory", parse("1536Mi").unwrap()), "1.5Gi");
    }
}
