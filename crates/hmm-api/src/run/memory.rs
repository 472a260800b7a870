//! Refuses a job that cannot fit in memory, before it starts.

use hmm_core::{Model, Panel};
use hmm_data::Message;
use hmm_rj::Settings;
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::Failure;

/// The copies of the draws that exist at once while they are summarised and saved.
const COPIES: f64 = 3.0;

/// Refuses settings that need more memory than this process can have.
pub fn check(panel: &Panel, model: &Model, settings: &Settings) -> Result<(), Failure> {
    let needed = needed(panel, model, settings);
    match limit() {
        Some(limit) if needed > limit => Err(Failure::Data(Message::marked(&format!(
            "this needs about {:.1} GB of memory, and only {:.1} GB can be used here; lower \
             `draws`, `chains`, `threads` or the largest of `states`",
            needed / 1e9,
            limit / 1e9
        )))),
        _ => Ok(()),
    }
}

/// Roughly the peak bytes of a fit, should it settle on the fewest states allowed.
fn needed(panel: &Panel, model: &Model, settings: &Settings) -> f64 {
    let (least, most) = (*settings.states.start(), *settings.states.end());
    let columns = panel.channels().len() + panel.covariates().len();
    let data = panel.steps() as f64 * (4.0 + 24.0 * columns as f64);
    let longest = panel.spans().map(|(steps, _)| steps.len()).max().unwrap_or(0);
    let workers = rayon::current_num_threads().min(settings.chains);
    let recursions = 8.0 * longest as f64 * (most.min(least + 2) * workers) as f64;
    let draws = settings.length.map_or(1000.0, |length| length.draws as f64);
    let each = 64.0 + 8.0 * (least * (1 + least * (1 + model.pair_width()) + model.width())) as f64;
    data + recursions + COPIES * settings.chains as f64 * draws * each
}

/// The least of the machine's memory, its control group's limit and the process's own.
fn limit() -> Option<f64> {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let mut limits = Vec::new();
    if let Ok(mut system) = System::new_with_specifics(memory) {
        limits.push(system.total_memory() + system.total_swap());
        let own = Pid::from_u32(std::process::id());
        let (which, what) = (ProcessesToUpdate::Some(&[own]), ProcessRefreshKind::nothing());
        system.refresh_processes_specifics(which, false, what);
        let group = system.process(own).and_then(|process| process.cgroup_limits());
        limits.extend(group.map(|group| group.total_memory));
    }
    #[cfg(unix)]
    limits.extend(rlimit::Resource::AS.get_soft());
    limits.into_iter().filter(|&limit| limit > 0).min().map(|limit| limit as f64)
}
