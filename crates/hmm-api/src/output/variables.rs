//! The names of parameters, for people and for readers of draw files.

use hmm_core::{Model, Role};
use hmm_data::Schema;
use rustc_hash::FxHashSet;

/// The parameters that share a name, in the user's terms.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Such as `transition` or `rt_mean`.
    pub name: String,
    /// The name in draw files: ASCII letters, digits and underscores, and unlike any other.
    pub safe_name: String,
    /// The model's own account of it.
    pub own: hmm_core::Variable,
}

impl Variable {
    /// Whether all states have the same value.
    pub fn is_shared(&self) -> bool {
        self.own.elements[0].state.is_none()
    }
}

/// The variables at `states` states: those of the channels, then those of the chain.
pub fn variables(schema: &Schema, model: &Model, states: usize) -> Vec<Variable> {
    let names: Vec<String> = schema.channels.iter().map(|channel| channel.name.clone()).collect();
    let all = model.variables(states);
    let full_names = |channels: &[String]| -> Vec<String> {
        all.iter().map(|variable| full_name(variable, channels)).collect()
    };
    let safe_names = identifiers(&full_names(&identifiers(&names)));
    let named = full_names(&names).into_iter().zip(safe_names).zip(all);
    named.map(|((name, safe_name), own)| Variable { name, safe_name, own }).collect()
}

fn full_name(variable: &hmm_core::Variable, channels: &[String]) -> String {
    let name = &variable.name;
    match (variable.channel.filter(|_| channels.len() > 1), variable.role) {
        (Some(first), Role::Correlation(second)) => {
            format!("{}_{}_{name}", channels[first], channels[second])
        }
        (Some(channel), _) => format!("{}_{name}", channels[channel]),
        (None, _) => name.clone(),
    }
}

/// One column of a draw file.
pub struct DrawColumn {
    /// Such as `transition.1.2`.
    pub stan_name: String,
    /// Such as `transition[1,2]`.
    pub tidy_name: String,
    /// Its place among the parameters; `None` for the slope of staying, which is 0.
    pub place: Option<usize>,
}

/// The columns of a draw file. Stan's arrays have no holes, and run through their first index fastest.
pub fn in_file_order(schema: &Schema, model: &Model, states: usize) -> Vec<DrawColumn> {
    let mut columns = Vec::new();
    for Variable { safe_name, own, .. } in variables(schema, model, states) {
        let mut cells: Vec<(Vec<usize>, Option<usize>)> =
            own.elements.iter().map(|one| (one.indices().collect(), Some(one.place))).collect();
        if let Role::TransitionSlope(_) = own.role {
            cells.extend((1..=states).map(|state| (vec![state, state], None)));
        }
        cells.sort_by(|a, b| a.0.iter().rev().cmp(b.0.iter().rev()));
        for (indices, place) in cells {
            let indices: Vec<String> = indices.iter().map(usize::to_string).collect();
            let (mut stan_name, mut tidy_name) = (safe_name.clone(), safe_name.clone());
            if !indices.is_empty() {
                stan_name += &format!(".{}", indices.join("."));
                tidy_name += &format!("[{}]", indices.join(","));
            }
            columns.push(DrawColumn { stan_name, tidy_name, place });
        }
    }
    columns
}

/// A distinct identifier for each name. A name that is one already is kept.
fn identifiers(names: &[String]) -> Vec<String> {
    let given: FxHashSet<&String> = names.iter().collect();
    let (mut identifiers, mut taken) = (Vec::new(), FxHashSet::default());
    for name in names {
        let mut base = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if !base.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            base.insert(0, 'x');
        }
        let (mut free, mut number) = (base.clone(), 1);
        while taken.contains(&free) || free != *name && given.contains(&free) {
            number += 1;
            free = format!("{base}_{number}");
        }
        taken.insert(free.clone());
        identifiers.push(free);
    }
    identifiers
}
