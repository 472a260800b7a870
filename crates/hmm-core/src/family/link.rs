//! Maps from a parameter's range to the whole line.

use super::math::exp;
use crate::Error;

/// The scale on which a parameter has its normal prior.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// For any real number.
    Identity,
    /// The log odds, for a probability.
    Logit,
    /// The logarithm, for a positive number. It bends so as to stay above `least`, and to exceed that by
    /// less than `range`.
    Log {
        /// The lower limit.
        least: f64,
        /// The distance to the upper limit.
        range: f64,
    },
}

impl Link {
    /// The plain logarithm.
    pub const LOG: Self = Self::between(0.0, f64::INFINITY);

    /// The logarithm, bent to stay between two limits.
    pub const fn between(least: f64, most: f64) -> Self {
        Self::Log { least, range: most - least }
    }

    /// The same without its limits.
    #[inline(always)]
    pub(super) fn unbounded(self) -> Self {
        if let Self::Log { .. } = self { Self::LOG } else { self }
    }

    /// Refuses a value that no limits would allow.
    pub(super) fn check(self, what: &'static str, value: f64) -> Result<(), Error> {
        let allowed = match self {
            Self::Identity => "finite",
            Self::Logit => "between 0 and 1",
            Self::Log { .. } => "finite and above 0",
        };
        let holds = self.unbounded().apply(value).is_finite();
        if holds { Ok(()) } else { Err(Error::Range { what, allowed, value }) }
    }

    pub(crate) fn apply(self, value: f64) -> f64 {
        match self {
            Self::Identity => value,
            Self::Logit => (value / (1.0 - value)).ln(),
            Self::Log { least, range } => (value - least).ln() - ((least - value) / range).ln_1p(),
        }
    }

    pub(super) fn invert(self, linked: f64) -> f64 {
        match self {
            Self::Identity => linked,
            Self::Logit => (1.0 + (-linked).exp()).recip(),
            Self::Log { least, range } => least + (range.recip() + (-linked).exp()).recip(),
        }
    }

    /// The value whose link is greater by `shift`, if there are no limits.
    #[inline(always)]
    pub(super) fn shifted(self, value: f64, shift: f64) -> f64 {
        match self {
            Self::Identity => value + shift,
            Self::Logit => value / (value + (1.0 - value) * exp(-shift)),
            Self::Log { .. } => value * exp(shift),
        }
    }

    /// The derivative of a value in its link.
    #[inline(always)]
    pub(crate) fn slope(self, value: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Logit => value * (1.0 - value),
            Self::Log { least, range } => (value - least) * (1.0 - (value - least) / range),
        }
    }
}
