//! The posterior of saved runs, with the parameters at any K.

use std::fs;
use std::time::Duration;

use hmm_rj::{Fit, Posterior};

use super::folder::{self, CHECKPOINT};
use super::{Folder, Run, Watch, draw_files, sealed};
use crate::{Failure, tell};

/// Pools `runs`, with the parameters at `states` or else at the most probable K.
///
/// A finished run that lacks that K samples it now, for at most `limit`. What the runs say of K
/// itself stays as it was.
pub fn posterior(
    runs: &[Run],
    states: Option<usize>,
    limit: Duration,
) -> Result<Posterior, Failure> {
    let own = Posterior::pool(&runs.iter().map(|run| &run.fit).collect::<Vec<_>>(), None)?;
    let shown = states.unwrap_or(own.selected);
    if shown == own.selected && (own.parameters.is_some() || own.states.is_empty()) {
        return Ok(own);
    }
    let fits: Vec<Fit> =
        runs.iter().map(|run| run.with_states(shown, limit)).collect::<Result<_, _>>()?;
    let mut other = Posterior::pool(&fits.iter().collect::<Vec<_>>(), Some(shown))?;
    if shown != own.selected {
        other.problems.retain(|problem| !own.problems.contains(problem));
        other.problems.extend(own.problems);
    }
    (other.states, other.selected, other.k) = (own.states, own.selected, own.k);
    (other.traces, other.warmup, other.thinning) = (own.traces, own.warmup, own.thinning);
    other.sensitivity = own.sensitivity;
    Ok(other)
}

impl Run {
    /// A copy of the fit that has sampled `states` too. It is kept in a checkpoint of its own.
    fn with_states(&self, states: usize, limit: Duration) -> Result<Fit, Failure> {
        let mut fit = self.fit.clone();
        if !fit.is_finished() {
            return Ok(fit);
        }
        fit.request(states)?;
        let name = folder::at_states(states).join(CHECKPOINT);
        let saved = fs::read(self.path.join(&name)).unwrap_or_default();
        // One that is damaged, or stems from an earlier checkpoint, is simply made again.
        if let Ok((checkpoint, _)) = sealed::unseal(self.checkpoint_checksum, &saved) {
            fit = Fit::resume(fit.engine().clone(), checkpoint);
        }
        if fit.is_finished() {
            return Ok(fit);
        }
        tell(format_args!("Sampling the parameters of {} at K = {states}.", self.path.display()));
        let watch = Watch::new(limit, false);
        while watch.advance(&mut fit) {}
        drop(watch);
        let keep = || {
            let folder = Folder::lock(&self.path)?;
            let current = fs::read(self.path.join(CHECKPOINT)).unwrap_or_default();
            if !current.ends_with(&self.checkpoint_checksum.to_le_bytes()) {
                return Err(Failure::Data("the run has changed meanwhile".into()));
            }
            if let Some(at) = Posterior::pool(&[&fit], Some(states))?.parameters {
                draw_files::write_parameters(&folder, self, &at, false)?;
            }
            folder.write(&name, sealed::seal(self.checkpoint_checksum, fit.checkpoint()).0)
        };
        if let Err(failure) = keep() {
            tell(format_args!("note: the draws at K = {states} are not saved: {failure}"));
        }
        Ok(fit)
    }
}
