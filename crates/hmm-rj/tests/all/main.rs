//! The samplers against enumeration, the prior, and figures computed by other means.
//!
//! Every statistical comparison allows 4.5 standard errors, a false-alarm rate of 7 in a million.
//! There are under 2,500 of them, so a sound sampler fails for less than 2% of seeds.

mod awkward;
mod custom_family;
mod edges;
mod effects;
mod evidence;
mod exact;
mod forms;
mod gaussian;
mod held_out;
mod invariance;
mod jumps;
#[expect(dead_code, reason = "the example's main")]
#[path = "../../examples/negative_binomial.rs"]
mod negative_binomial;
mod posteriors;
mod records;
mod repeatable;
mod sensitivity;
mod split;
mod support;
#[path = "../../../hmm-core/tests/all/with_terms.rs"]
mod with_terms;
