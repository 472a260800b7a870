//! Values on a circle, whose two ends a Gaussian takes for separate states.

use std::f64::consts::TAU;

use hmm_data::FamilyKind;

use crate::forms::departure::Definition;
use crate::forms::draft::Draft;

/// The share of a turn by which rounding may carry a value past its end, as 3.15 is past π.
const ROUNDING: f64 = 0.002;
/// Values that stay further than this share of a turn from an end do not wrap, and need no circle.
const NEAR: f64 = 0.05;
/// The share of the values that must lie so near. Standardised scores can span ±π too, but have 0.5% there.
const AT_THE_ENDS: f64 = 0.03;

pub const ANGLES: Definition = Definition {
    name: "angles",
    about: "Von Mises values, in radians or degrees",
    finding: "values are angles",
    needs: "a real channel that spans one turn, with no family or prior named",
    excludes: None,
    is_given: |_| false,
    takes: |draft, channel| {
        family(draft, channel).is_some_and(|family| draft.can_become(channel, family))
    },
    apply: |draft, channels| {
        for &channel in channels {
            draft.set_family(channel, family(draft, channel).expect("it takes angles"));
        }
    },
};

/// The family whose turn the values span, from 0 or from half a turn below.
fn family(draft: &Draft, channel: usize) -> Option<FamilyKind> {
    let is_at_end = |gap: f64| (-ROUNDING..=NEAR).contains(&gap);
    let (extent, values) = (draft.extent(channel), draft.base.data.panel.observed(channel));
    for (turn, family) in [(TAU, FamilyKind::VON_MISES), (360.0, FamilyKind::VON_MISES_DEGREES)] {
        for start in [-0.5, 0.0] {
            let is_low = |value: f64| is_at_end(value / turn - start);
            let is_high = |value: f64| is_at_end(start + 1.0 - value / turn);
            if is_low(extent.least) && is_high(extent.most) {
                let near = values.clone().filter(|&(value, _)| is_low(value) || is_high(value));
                let (near, all): (f64, f64) =
                    (near.map(|own| own.1).sum(), values.map(|own| own.1).sum());
                return (near >= AT_THE_ENDS * all).then_some(family);
            }
        }
    }
    None
}
