//! How a log store's entries are laid out.

use serde::Deserialize;

/// The names of a store's fields. One that is not given is looked for under the names that shippers use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fields {
    pub time: Option<String>,
    pub text: Option<String>,
    pub level: Option<String>,
    pub namespace: Option<String>,
    pub pod: Option<String>,
    pub container: Option<String>,
    /// Puts lines of the same time in written order.
    pub order: Option<String>,
}

impl Fields {
    /// Each name from `self` if it has one.
    #[must_use]
    pub fn over(self, base: Self) -> Self {
        Self {
            time: self.time.or(base.time),
            text: self.text.or(base.text),
            level: self.level.or(base.level),
            namespace: self.namespace.or(base.namespace),
            pod: self.pod.or(base.pod),
            container: self.container.or(base.container),
            order: self.order.or(base.order),
        }
    }
}
