//! What each departure must say of itself.

use super::draft::Draft;

/// One way in which data depart from the plain model.
#[derive(Debug)]
pub struct Definition {
    /// As `--form` takes it.
    pub name: &'static str,
    /// What it adds to the model, for the help.
    pub about: &'static str,
    /// What it says of the data, as a clause.
    pub finding: &'static str,
    /// The data that it applies to.
    pub needs: &'static str,
    /// The earlier departure that it does not go with.
    pub excludes: Option<&'static str>,
    /// Whether the user's own options have it already, which leaves nothing to weigh.
    pub is_given: fn(&Draft) -> bool,
    /// Whether a channel can take it, after the earlier departures.
    pub takes: fn(&Draft, usize) -> bool,
    /// Gives it to the channels that can.
    pub apply: fn(&mut Draft, &[usize]),
}
