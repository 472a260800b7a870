//! The published experiments behind the method.

#[path = "../../../crates/hmm-mcmc/examples/line/mod.rs"]
mod line;
mod regression;

#[derive(clap::Args)]
pub struct Options {
    /// Seed for the simulated data and the samplers.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options) {
    regression::report(options.seed);
}
