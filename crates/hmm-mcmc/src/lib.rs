//! Markov chain Monte Carlo for hidden Markov models: kernels, diagnostics and prediction.
