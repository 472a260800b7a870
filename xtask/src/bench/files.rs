//! A workload as the files that a user would have.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use hmm_benches::Workload;
use hmm_core::{Panel, Slot};
use serde_json::{Value, json};

use super::workloads::{LABELS, TRIALS};
use crate::Result;

/// Writes a table, and gives the options that read it. A binary panel has one sequence a row.
pub fn write_table(workload: &Workload, path: &Path) -> Result<String> {
    let (panel, mut out) = (&workload.panel, BufWriter::new(File::create(path)?));
    let options = match workload.model.slots() {
        [only] if only.family().name() == "bernoulli" => wide(panel, &mut out),
        slots => long(panel, slots, &mut out),
    };
    out.flush()?;
    options
}

fn wide(panel: &Panel, out: &mut impl Write) -> Result<String> {
    let length = panel.span(0).len();
    let names: Vec<_> = (1..=length).map(|step| format!("y{step}")).collect();
    writeln!(out, "{}", names.join(","))?;
    for (step, &value) in panel.channels()[0].values().iter().enumerate() {
        write!(out, "{}{}", value as u8, if (step + 1) % length == 0 { '\n' } else { ',' })?;
    }
    Ok(format!("--wide y1..y{length}"))
}

fn long(panel: &Panel, slots: &[Slot], out: &mut impl Write) -> Result<String> {
    let mut options = String::from("--id id");
    write!(out, "id")?;
    for (index, slot) in slots.iter().enumerate() {
        write!(out, ",y{index}")?;
        options += &format!(" --value y{index}:{}", slot.family().name());
        if slot.family().needs_trials() {
            options += &format!(" --trials {TRIALS}");
        }
    }
    for (id, (steps, _)) in panel.spans().enumerate() {
        for step in steps {
            write!(out, "\n{id}")?;
            for channel in panel.channels() {
                write!(out, ",{}", channel.values()[step])?;
            }
        }
    }
    writeln!(out)?;
    Ok(options)
}

/// The true parameters as a model file.
pub fn model_file(workload: &Workload) -> Value {
    let Workload { model, parameters, .. } = workload;
    let states = 0..parameters.states();
    let channel = |(index, slot): (usize, &Slot)| {
        let rows: Vec<_> =
            states.clone().map(|state| &parameters.emission(state)[slot.parameters()]).collect();
        let column = |place: usize| rows.iter().map(|row| row[place]).collect::<Vec<_>>();
        let labels: Vec<_> = (0..LABELS).map(|label| label.to_string()).collect();
        let mut channel = match slot.family().name() {
            "binomial" => json!({ "theta": column(0), "trials": TRIALS }),
            "categorical" => json!({ "prob": rows, "levels": labels }),
            "poisson" => json!({ "rate": column(0) }),
            "gaussian" => json!({ "mean": column(0), "sd": column(1) }),
            _ => json!({ "theta": column(0) }),
        };
        channel["name"] = format!("y{index}").into();
        channel["family"] = slot.family().name().into();
        channel
    };
    json!({
        "format": 1,
        "initial": parameters.initial(),
        "transition": states.clone().map(|state| parameters.row(state)).collect::<Vec<_>>(),
        "channels": model.slots().iter().enumerate().map(channel).collect::<Vec<_>>(),
    })
}
