//! Values on a circle, whose two ends a Gaussian takes for separate states.

use std::f64::consts::TAU;

use hmm_data::FamilyKind;

use crate::forms::base::Extent;
use crate::forms::departure::Definition;

/// The share of a turn by which rounding may carry a value past its end, as 3.15 is past π.
const ROUNDING: f64 = 0.002;
/// Values that stay further than this share of a turn from an end do not wrap, and need no circle.
const NEAR: f64 = 0.05;

pub const ANGLES: Definition = Definition {
    name: "angles",
    about: "Von Mises values, in radians or degrees",
    finding: "values are angles",
    needs: "a real channel that spans one turn, with no family or prior named",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| {
        family(draft.extent(channel)).is_some_and(|family| draft.can_become(channel, family))
    },
    apply: |draft, channels| {
        for &channel in channels {
            draft.set_family(channel, family(draft.extent(channel)).expect("it takes angles"));
        }
    },
};

/// The family whose turn the values span, from 0 or from half a turn below.
fn family(extent: Extent) -> Option<FamilyKind> {
    let is_at_end = |gap: f64| (-ROUNDING..=NEAR).contains(&gap);
    for (turn, family) in [(TAU, FamilyKind::VON_MISES), (360.0, FamilyKind::VON_MISES_DEGREES)] {
        for start in [-0.5, 0.0] {
            if is_at_end(extent.least / turn - start) && is_at_end(start + 1.0 - extent.most / turn)
            {
                return Some(family);
            }
        }
    }
    None
}
