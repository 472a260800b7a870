//! What posterior draws say about states, the future, new data and the model's fit.
//!
//! Every function takes equally weighted draws; one draw stands for fixed parameters. On large data
//! the draws are thinned evenly to a budget of work that is a formula, never a timing. Work is spread
//! over the current [rayon] pool, and no result depends on its size.

mod check;
mod decode;
mod draws;
mod effects;
mod forecast;
mod held_out;
mod long_run;
mod mixture;
mod sequences;
mod simulated;

pub use check::{Checks, Comparison, Finding, ResidualTest, Residuals, check, verdict};
pub use decode::{Decoded, decode};
pub use effects::{ChainAt, SubjectLevel, chain_at, log_bayes_factor, subject_levels};
pub use forecast::{Forecast, MAX_STEPS, Prediction, forecast, forecast_under};
pub use held_out::{HeldOut, Unreliable, held_out, log_predictive_density};
pub use long_run::{Interval, LongRun, StateInTheLongRun, long_run};
pub use mixture::QUANTILES;
pub use simulated::Future;
