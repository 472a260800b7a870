//! Simulate hidden Markov data from a model, and parameters from a prior.
