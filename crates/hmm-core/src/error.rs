/// Why data, a model or parameters were refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two things that must have the same size do not.
    #[error("{what}: expected {expected}, found {found}")]
    Size {
        /// What was counted.
        what: &'static str,
        /// The size that fits.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// A number lies outside its allowed range.
    #[error("{what} must be {allowed}, but is {}", briefly(*value))]
    Range {
        /// Which number.
        what: &'static str,
        /// The allowed range, in words.
        allowed: &'static str,
        /// The number given.
        value: f64,
    },
    /// A cell holds a value that its channel's family cannot produce.
    #[error("{value} is not a {family} value (channel {}, sequence {}, step {})", channel + 1, sequence + 1, step + 1)]
    Value {
        /// The family's name.
        family: &'static str,
        /// The channel, from 0.
        channel: usize,
        /// The sequence, from 0.
        sequence: usize,
        /// The step within the sequence, from 0.
        step: usize,
        /// The cell's value.
        value: f64,
    },
    /// A covariate is missing or not finite where it is needed, or an exposure is not above 0.
    #[error("covariate {} cannot be {value} (sequence {}, step {})", column + 1, sequence + 1, step + 1)]
    Covariate {
        /// Its place among the panel's covariates.
        column: usize,
        /// The sequence, from 0.
        sequence: usize,
        /// The step within the sequence, from 0.
        step: usize,
        /// Its value; NaN if it is missing.
        value: f64,
    },
    /// The model cannot have one of its [terms](crate::Terms), for this reason.
    #[error("{0}")]
    Term(String),
    /// The data have probability zero under the parameters.
    #[error("the data are impossible under this model (sequence {}, step {})", sequence + 1, step + 1)]
    Impossible {
        /// The first impossible sequence, from 0.
        sequence: usize,
        /// The step, from 0, at which no state is left.
        step: usize,
    },
    /// A default prior needs values that differ, and the channel has none.
    #[error("its values are all missing or all the same, so they give no scale")]
    NoSpread,
    /// A sampler needs Gibbs draws, and the family of this name has none.
    #[error("the {0} family has no Gibbs draw, which this sampler needs")]
    NoConditional(&'static str),
    /// The transition matrix has more than one stationary distribution.
    #[error("the transition matrix has no single stationary distribution")]
    Reducible,
}

fn briefly(value: f64) -> String {
    let is_ordinary = value == 0.0 || (1e-4..1e15).contains(&value.abs());
    if is_ordinary { value.to_string() } else { format!("{value:e}") }
}

impl Error {
    pub(crate) fn check_size(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Size { what, expected, found }) }
    }

    /// Passes the shape of a Beta, Gamma or Dirichlet prior through, if it is from 10⁻⁹ to 10⁹.
    ///
    /// Above that, the prior's constant loses the digits that the odds between K rest on.
    pub(crate) fn check_shape(what: &'static str, value: f64) -> Result<f64, Self> {
        if (1e-9..=1e9).contains(&Self::check_positive(what, value)?) {
            Ok(value)
        } else {
            Err(Self::Range { what, allowed: "from 1e-9 to 1e9", value })
        }
    }

    /// Passes a finite, positive number through and refuses any other.
    pub fn check_positive(what: &'static str, value: f64) -> Result<f64, Self> {
        if value > 0.0 && value.is_finite() {
            Ok(value)
        } else {
            Err(Self::Range { what, allowed: "positive and finite", value })
        }
    }
}
