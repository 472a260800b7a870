//! Draws replicates of a sample: millions of values, so from tables wherever they can be.

use hmm_core::family::Support;
use hmm_core::{Cells, Error, Generator, Model, Parameters, Slot};
use hmm_sim::Simulator;
use rand::RngExt;

use super::column::Column;
use super::sample::Sample;

/// Discrete values are drawn from a table if those below this hold all but [`NEGLIGIBLE`] of the mass.
const TABULATED: usize = 128;
const NEGLIGIBLE: f64 = 1e-11;

/// The leading bits of a random word that are looked up.
const GUIDE_BITS: u32 = 6;

/// A distribution on 0, 1, ..., drawn by inversion with a guide table.
struct Table {
    /// The largest random word that gives each value.
    ends: Vec<u64>,
    /// The least value for each setting of the leading bits.
    guide: [u8; 1 << GUIDE_BITS],
}

impl Table {
    /// The last of the chances is whatever the others leave.
    fn new(chances: &[f64]) -> Self {
        let running = |sum: &mut f64, chance: &f64| {
            *sum += chance;
            Some((*sum * u64::MAX as f64) as u64)
        };
        let others = chances[..chances.len() - 1].iter().scan(0.0, running);
        let mut table = Self { ends: others.chain([u64::MAX]).collect(), guide: [0; _] };
        let mut value = 0;
        for lead in 0..table.guide.len() {
            value = table.search(value, (lead as u64) << (u64::BITS - GUIDE_BITS));
            table.guide[lead] = value as u8;
        }
        table
    }

    fn search(&self, mut value: usize, word: u64) -> usize {
        while self.ends[value] < word {
            value += 1;
        }
        value
    }

    fn draw(&self, rng: &mut Generator) -> usize {
        let word: u64 = rng.random();
        self.search(self.guide[(word >> (u64::BITS - GUIDE_BITS)) as usize].into(), word)
    }
}

/// The state at each step of the sample.
pub(super) fn states(sample: &Sample, draw: &Parameters, rng: &mut Generator) -> Vec<u8> {
    let rows: Vec<_> = (0..draw.states()).map(|from| Table::new(draw.row(from))).collect();
    let mut states = vec![0; sample.panel.steps()];
    for part in &sample.parts {
        let initial = Table::new(part.shifted(draw).initial());
        for window in part.windows.clone() {
            let mut row = &initial;
            for state in &mut states[sample.panel.span(window)] {
                let drawn = row.draw(rng);
                (*state, row) = (drawn as u8, &rows[drawn]);
            }
        }
    }
    states
}

/// A replicate of each column under a model whose states vary, which no table serves.
pub(super) fn stepwise(
    sample: &Sample,
    model: &Model,
    draw: &Parameters,
    rng: &mut Generator,
) -> Result<Vec<Vec<f64>>, Error> {
    let mut channels = vec![Vec::new(); model.slots().len()];
    for part in &sample.parts {
        let replicate =
            Simulator::new(model, &part.shifted(draw)).like(&sample.part(part)?, rng)?.panel;
        channels
            .iter_mut()
            .zip(replicate.channels())
            .for_each(|(all, own)| all.extend(own.values()));
    }
    let cells =
        |column: &Column| column.steps.iter().map(|&step| channels[column.channel][step]).collect();
    Ok(sample.columns.iter().map(cells).collect())
}

/// Draws values for the cells of one column.
pub(super) struct Emitter<'a> {
    column: &'a Column,
    slot: &'a Slot,
    /// The values that tables cover, with their trials and the constants of their log densities.
    /// There are none unless the values are discrete and all cells have the same trials.
    tabulated: [Vec<f64>; 3],
}

impl<'a> Emitter<'a> {
    pub fn new(column: &'a Column, model: &'a Model) -> Self {
        let (slot, trials) = (&model.slots()[column.channel], column.trials[0]);
        let family = slot.family();
        let has_tables =
            family.support() != Support::Real && column.trials.iter().all(|&own| own == trials);
        let values = (0..TABULATED).map(|value| value as f64);
        let values: Vec<f64> =
            values.take_while(|&value| has_tables && family.supports(value, trials)).collect();
        let constants = values.iter().map(|&value| family.log_constant(value, trials)).collect();
        let trials = vec![trials; values.len()];
        Self { column, slot, tabulated: [values, trials, constants] }
    }

    pub fn values(&self, draw: &Parameters, states: &[u8], rng: &mut Generator) -> Vec<f64> {
        let (family, [values, trials, constants]) = (self.slot.family(), &self.tabulated);
        let of_state = |state: usize| {
            let (own, mut logs) =
                (&draw.emission(state)[self.slot.parameters()], constants.clone());
            family.add_log_density(own, Cells { values, trials }, &mut logs);
            let chances: Vec<f64> = logs.into_iter().map(f64::exp).collect();
            let are_all = chances.iter().sum::<f64>() > 1.0 - NEGLIGIBLE;
            (own, are_all.then(|| Table::new(&chances)))
        };
        let emissions: Vec<_> = (0..draw.states()).map(of_state).collect();
        let value = |(&step, &trials): (&usize, &f64)| match &emissions[usize::from(states[step])] {
            (_, Some(table)) => values[table.draw(rng)],
            (own, None) => family.draw_value(own, trials, rng),
        };
        self.column.steps.iter().zip(&self.column.trials).map(value).collect()
    }
}
