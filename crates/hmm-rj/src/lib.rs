//! The posterior over the number of hidden states, by reversible-jump MCMC.
