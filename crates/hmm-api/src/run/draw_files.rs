//! Draws in Stan's CSV format, and in one tidy table. They hold no clock time, so they repeat exactly.

use std::path::Path;

use hmm_rj::AtStates;
use serde_json::json;

use super::files::{CHAINS, DRAWS, at_k};
use super::folder::{Draft, Folder};
use crate::Failure;
use crate::answer::Answer;
use crate::output::csv::Row;
use crate::output::variables::in_file_order;

/// The Stan whose format the files follow. CmdStanPy requires one to be named.
const STAN_VERSION: [&str; 3] = ["2", "36", "0"];

/// The files of chains of one length, in one subfolder.
struct ChainFiles<'a> {
    folder: &'a Folder,
    subfolder: &'a Path,
    header: &'a str,
    seed: u64,
    draws: usize,
    warmup: usize,
    thinning: usize,
}

impl ChainFiles<'_> {
    /// Writes the file of chain `id`, whose rows `fill` adds, and the settings file beside it.
    fn write(
        &self,
        id: usize,
        fill: impl FnOnce(&mut Draft) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Self { folder, subfolder, header, seed, draws, warmup, thinning } = *self;
        let name = format!("chain_{id}.csv");
        let mut file = folder.begin(subfolder.join(&name))?;
        let [major, minor, patch] = STAN_VERSION;
        // Readers work out the number of rows from `thin`, so the real thinning has its own key.
        let preamble = format!(
            "# stan_version_major = {major}\n# stan_version_minor = {minor}\n\
             # stan_version_patch = {patch}\n\
             # model = hmm\n# method = sample\n# algorithm = gibbs_rj\n# engine = hmm\n\
             # metric = none\n# num_samples = {draws}\n# num_warmup = {warmup}\n# save_warmup = 0\n\
             # thin = 1\n# iterations_a_draw = {thinning}\n# id = {id}\n# seed = {seed}\n{header}\n"
        );
        file.add(preamble.as_bytes())?;
        fill(&mut file)?;
        // CmdStanPy requires comments after the last row.
        file.add(b"#\n#\n")?;
        file.commit()?;
        let sample = json!({ "algorithm": "gibbs_rj", "num_samples": draws, "num_warmup": warmup,
                             "save_warmup": false, "thin": 1, "max_depth": 0 });
        let settings = json!({
            "model_name": "hmm", "id": id, "output": { "file": name },
            "stan_major_version": major, "stan_minor_version": minor, "stan_patch_version": patch,
            "method": { "value": "sample", "sample": sample },
        });
        folder.write(subfolder.join(format!("chain_{id}_config.json")), format!("{settings:#}\n"))
    }
}

/// Writes `chains/`: the values of every draw that do not depend on how states are numbered.
pub fn write_label_free(folder: &Folder, answer: &Answer) -> Result<(), Failure> {
    let posterior = &answer.posterior;
    let files = ChainFiles {
        folder,
        subfolder: Path::new(CHAINS),
        header: "lp__,K,log_likelihood",
        seed: answer.settings.seed,
        draws: posterior.traces.first().map_or(0, |trace| trace.states.len()),
        warmup: posterior.warmup,
        thinning: posterior.thinning,
    };
    let mut row = Row::default();
    for (id, trace) in (1..).zip(&posterior.traces) {
        files.write(id, |file| {
            (0..files.draws).try_for_each(|draw| {
                row.clear().number(trace.log_posterior[draw]).count(trace.states[draw].into());
                file.add(row.number(trace.log_likelihood[draw]).line())
            })
        })?;
    }
    Ok(())
}

/// Writes `kK/`, and with `tidy` the same rows to `draws.csv` too.
pub fn write_parameters(
    folder: &Folder,
    answer: &Answer,
    at: &AtStates,
    tidy: bool,
) -> Result<(), Failure> {
    let (states, traces) = (at.draws.states(), at.draws.traces());
    let mut header = String::from("lp__,log_likelihood");
    let (mut tidy_header, mut places) = (format!(".chain,.iteration,.draw,{header}"), Vec::new());
    for column in in_file_order(&answer.data.schema, &answer.model, states) {
        header += &format!(",{}", column.stan_name);
        tidy_header += &format!(",\"{}\"", column.tidy_name);
        places.push(column.place);
    }
    let files = ChainFiles {
        folder,
        subfolder: &at_k(states),
        header: &header,
        seed: answer.settings.seed,
        draws: traces[0].states.len(),
        warmup: at.warmup,
        thinning: at.thinning,
    };
    let mut table = tidy.then(|| folder.begin(DRAWS)).transpose()?;
    table.iter_mut().try_for_each(|table| table.add(format!("{tidy_header}\n").as_bytes()))?;
    let mut row = Row::default();
    for (id, trace) in (1..).zip(traces) {
        files.write(id, |file| {
            for (draw, parameters) in trace.parameters.iter().enumerate() {
                row.clear().count(id).count(draw + 1).count((id - 1) * files.draws + draw + 1);
                let (keys, values) = (row.bytes(), parameters.values());
                row.number(trace.log_posterior[draw]).number(trace.log_likelihood[draw]);
                for place in &places {
                    row.number(place.map_or(0.0, |place| values[place]));
                }
                let line = row.line();
                file.add(&line[keys..])?;
                table.iter_mut().try_for_each(|table| table.add(line))?;
            }
            Ok(())
        })?;
    }
    table.map_or(Ok(()), Draft::commit)
}
