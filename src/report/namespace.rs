//! Finds a command's namespace in the evidence, where no signature captured it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// The ways in which a message gives a namespace, with the object's name where it stands beside it.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let forms = [
        r"/namespaces/NAMESPACE/[a-z]+/NAME",
        r"\bNAME\.NAMESPACE\.svc\b",
        r"\bNAME_NAMESPACE\(",
        // The word before it tells it from an image or a chart, such as "bitnami/redis".
        r#"(?i:pod|service|deployment|statefulset|daemonset|replicaset|job|claim|pvc|ingress|secret|configmap|key|object)"?[ =:]+"?NAMESPACE/NAME"#,
        r#"(?i:\bnamespace)(?:"?[=:] ?["']?| ["'])NAMESPACE"#,
        r"\bin (?:the )?namespace NAMESPACE",
    ];
    let regex = |form: &str| {
        let form =
            form.replace("NAMESPACE", "(?<ns>[a-z0-9][a-z0-9-]*)").replace("NAME", "(?<name>[a-z0-9][a-z0-9-]*)");
        Regex::new(&form).expect("the forms are fixed, and tested")
    };
    forms.map(regex).into()
});

/// The one namespace that `quotes` give to any of `names`. A wrong one is worse than a placeholder, so two give none.
///
/// Without names, only a namespace that a message gives to no object in particular counts.
pub(super) fn named_in<'a>(quotes: &[&'a str], names: &[&str]) -> Option<&'a str> {
    let mut found = BTreeSet::new();
    for quote in quotes {
        let words = || quote.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let is_about_them = names.is_empty() || words().any(|word| names.contains(&word));
        for captures in FORMS.iter().flat_map(|form| form.captures_iter(quote)) {
            let is_theirs = captures.name("name").map_or(is_about_them, |name| names.contains(&name.as_str()));
            found.extend(captures.name("ns").filter(|_| is_theirs).map(|namespace| namespace.as_str()));
        }
    }
    found.pop_first().filter(|_| found.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_counts_only_if_it_is_that_of_the_object() {
        for (quote, expected) in [
            (r#"Job "web" in namespace "shop" is invalid"#, Some("shop")),
            ("cannot patch web\tnamespace=shop", Some("shop")),
            ("Put https://10.0.0.1/apis/batch/v1/namespaces/shop/jobs/web: EOF", Some("shop")),
            ("lookup web.shop.svc.cluster.local: no such host", Some("shop")),
            (r#"sync failed key="shop/web""#, Some("shop")),
            (r#"chart "bitnami/web" is not found"#, None),
            ("web cannot reach db.data.svc", None),
            (r#"Job "webhook" in namespace "shop" is invalid"#, None),
            (r#"web in namespace "shop" may not read namespace "data""#, None),
        ] {
            assert_eq!(named_in(&[quote], &["web"]), expected, "{quote}");
        }
    }
}
