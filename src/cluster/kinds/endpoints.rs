//! The addresses behind the Service of the same name.

use super::{Format, Fuller, Typed};
use crate::cluster::fields::Fields;
use crate::cluster::printed::given;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endpoints {
    pub has_ready_address: Option<bool>,
}

impl Typed for Endpoints {
    const KINDS: &[&str] = &["Endpoints"];

    fn read(format: Format<'_>) -> Self {
        let has_ready_address = match format {
            Format::Document(item) => {
                Some(item.list("subsets").iter().any(|subset| !subset.list("addresses").is_empty()))
            }
            Format::Description(lines) => {
                let addresses = lines.pairs("Subsets").filter(|(name, _)| *name == "Addresses");
                addresses.map(|(_, addresses)| given(addresses).is_some()).max()
            }
            Format::Row(row) => row.get("ENDPOINTS").map(|cell| given(cell).is_some()),
        };
        Self { has_ready_address }
    }

    fn merge(self, later: Self, _: Fuller) -> Self {
        Self { has_ready_address: later.has_ready_address.or(self.has_ready_address) }
    }
}
