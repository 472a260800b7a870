//! Adaptive Metropolis finds a regression's posterior from (10000, −10000) with no tuning.
//!
//! Run it with `cargo run -p hmm-mcmc --example regression`. The model and the sampling loop are in
//! `line/mod.rs`.

mod line;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

fn main() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let regression = line::Regression::simulate(&mut rng);
    let draws = regression.sample(&mut rng);
    print!("{}", regression.comparison(&draws));
}
