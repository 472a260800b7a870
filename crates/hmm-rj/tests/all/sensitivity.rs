//! P(K | y) under other priors, against the exact posteriors of a tiny panel.

use hmm_core::Model;
use hmm_core::family::Bernoulli;
use hmm_rj::StateProbability;

use crate::exact;
use crate::support::*;

fn measured(states: &[StateProbability]) -> Vec<Measured> {
    states.iter().map(|state| Measured { value: state.probability, se: state.mcse }).collect()
}

#[test]
fn the_figures_are_those_of_the_other_priors_and_not_of_the_fits_own() {
    let mut differences = 0;
    for model in &priors() {
        let posterior = converge(exact::panel(), model, &settings(1..=3, 0.005));
        let (chain, mut cases) = (*model.chain_prior(), Vec::new());
        for other in &posterior.sensitivity {
            cases.push((
                with_prior(bernoulli(), other.alpha, chain.sticky(), chain.initial()),
                &other.states,
            ));
        }
        for other in &posterior.emission_sensitivity {
            let family = Bernoulli::new(other.width.recip(), other.width.recip()).unwrap();
            cases.push((Model::new(family).with_chain_prior(chain), &other.states));
        }
        assert!(cases.len() >= 3, "{chain:?}: only {} are shown", cases.len());
        for (other, states) in cases {
            assert_agree(&measured(states), &exact::posterior(&other, 3), &other);
            differences += usize::from(!all_agree(&measured(states), &exact::posterior(model, 3)));
        }
    }
    assert!(differences >= 3, "the fit's own probabilities would pass too");
}
