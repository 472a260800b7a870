//! How often each kind of move is accepted.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The proposals of one kind of move.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    /// The [kernel's name](crate::Kernel::name).
    pub name: Cow<'static, str>,
    /// How many were made.
    pub proposed: u64,
    /// How many of them were accepted.
    pub accepted: u64,
}

impl Acceptance {
    /// Adds these counts to the entry of the same name, keeping the entries sorted by name.
    pub fn add_to(self, totals: &mut Vec<Self>) {
        match totals.binary_search_by(|total| total.name.cmp(&self.name)) {
            Ok(place) => {
                totals[place].proposed += self.proposed;
                totals[place].accepted += self.accepted;
            }
            Err(place) => totals.insert(place, self),
        }
    }
}
