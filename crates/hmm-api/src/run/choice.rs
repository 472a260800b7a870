//! The posterior of saved runs, with the parameters at any K.

use std::fs;
use std::time::Duration;

use hmm_rj::{Fit, Posterior};

use super::folder::{self, RECORD};
use super::{Folder, Run, Store, Watch, draw_files, format_1, shown};
use crate::{Failure, tell};

/// Pools `runs`, with the parameters at `states` or else at the selected K.
///
/// A finished run that lacks that K samples it now, for at most `limit`. What the runs say of K
/// itself stays as it was.
pub fn posterior(
    runs: &[Run],
    states: Option<usize>,
    limit: Duration,
) -> Result<Posterior, Failure> {
    let own = Posterior::pool(&runs.iter().map(|run| &run.fit).collect::<Vec<_>>(), None)?;
    let wanted = states.unwrap_or(own.selected);
    if wanted == own.selected && (own.parameters.is_some() || own.states.is_empty()) {
        return Ok(own);
    }
    let fits: Vec<Fit> =
        runs.iter().map(|run| run.with_states(wanted, limit)).collect::<Result<_, _>>()?;
    let mut other = Posterior::pool(&fits.iter().collect::<Vec<_>>(), Some(wanted))?;
    if wanted != own.selected {
        let known: Vec<String> = own.problems.iter().map(ToString::to_string).collect();
        other.problems.retain(|problem| !known.contains(&problem.to_string()));
        other.problems.extend(own.problems);
    }
    (other.states, other.selected, other.k) = (own.states, own.selected, own.k);
    (other.traces, other.warmup, other.thinning) = (own.traces, own.warmup, own.thinning);
    (other.sensitivity, other.emission_sensitivity) = (own.sensitivity, own.emission_sensitivity);
    other.is_flat = own.is_flat;
    Ok(other)
}

impl Run {
    /// A copy of the fit that has sampled `states` too. It is kept in a record of its own.
    fn with_states(&self, states: usize, limit: Duration) -> Result<Fit, Failure> {
        let mut fit = self.fit.clone();
        if !fit.is_finished() {
            return Ok(fit);
        }
        fit.request(states)?;
        let (engine, subfolder) = (self.fit.engine(), folder::at_states(states));
        let store = Store { run: &self.path, subfolder, parent: self.record_checksum };
        // One that is damaged, or stems from an earlier record, is simply made again.
        let recorded = (store.load(engine.clone()))
            .or_else(|_| store.load_format_1(engine.clone(), &self.data.schema));
        if let Ok((saved, _)) = recorded {
            fit = match saved.is_finished() {
                true => saved,
                false => store.load_tuned(engine).unwrap_or(fit),
            };
        }
        if fit.is_finished() {
            return Ok(fit);
        }
        tell(format_args!("Sampling the parameters of {} at K = {states}.", shown(&self.path)));
        let watch = Watch::new(limit, false);
        while watch.advance(&mut fit) {}
        drop(watch);
        let keep = || {
            let folder = Folder::lock(&self.path)?;
            if !self.is_as_opened() {
                return Err(Failure::Data("the run has changed meanwhile".into()));
            }
            let posterior = Posterior::pool(&[&fit], Some(states))?;
            if let Some(at) = &posterior.parameters {
                draw_files::write_parameters(&folder, self, at, false)?;
            }
            store.save(&folder, &fit, Some(&posterior))
        };
        if let Err(failure) = keep() {
            tell(format_args!("note: the draws at K = {states} are not saved: {failure}"));
        }
        Ok(fit)
    }

    /// Whether the folder still holds the fit that was read from it.
    fn is_as_opened(&self) -> bool {
        let name = if self.manifest.format == 1 { format_1::CHECKPOINT } else { RECORD };
        let current = fs::read(self.path.join(name)).unwrap_or_default();
        current.ends_with(&self.record_checksum.to_le_bytes())
    }
}
