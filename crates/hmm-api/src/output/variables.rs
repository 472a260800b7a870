//! The names of parameters, for people and for readers of draw files.

use hmm_core::Model;
use hmm_data::Schema;
use hmm_mcmc::Quantity;

/// One number among the parameters.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// Its place in [`Parameters::values`](hmm_core::Parameters::values).
    pub place: usize,
    /// The state, from 0.
    pub state: usize,
    /// The next state or the level, from 0.
    pub second: Option<usize>,
}

impl Element {
    /// Its indices from 1, with `separator` between them.
    pub fn indices(&self, separator: char) -> String {
        let state = self.state + 1;
        self.second.map_or(state.to_string(), |second| format!("{state}{separator}{}", second + 1))
    }
}

/// The parameters that share a name.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Such as `transition` or `rt_mean`.
    pub name: String,
    /// The name in draw files: ASCII letters, digits and underscores, and unlike any other.
    pub safe_name: String,
    /// The channel, unless it belongs to the hidden chain.
    pub channel: Option<usize>,
    /// Its numbers, state by state.
    pub elements: Vec<Element>,
}

/// The variables at `states` states: those of the channels, then `initial` and `transition`.
pub fn variables(schema: &Schema, model: &Model, states: usize) -> Vec<Variable> {
    let safe = safe_names(schema);
    let mut variables: Vec<Variable> = Vec::new();
    for (place, quantity) in Quantity::all(model, states).into_iter().enumerate() {
        let (channel, stem, state, second) = match quantity {
            Quantity::Initial(state) => (None, "initial", state, None),
            Quantity::Transition(from, to) => (None, "transition", from, Some(to)),
            Quantity::Emission { state, channel, name } => {
                (Some(channel), name.stem, state, name.index)
            }
        };
        let (name, safe_name) = match channel.filter(|_| safe.len() > 1) {
            Some(at) => {
                (format!("{}_{stem}", schema.channels[at].name), format!("{}_{stem}", safe[at]))
            }
            None => (stem.into(), stem.into()),
        };
        let known = variables.iter().position(|variable| variable.safe_name == safe_name);
        let at = known.unwrap_or_else(|| {
            variables.push(Variable { name, safe_name, channel, elements: Vec::new() });
            variables.len() - 1
        });
        variables[at].elements.push(Element { place, state, second });
    }
    variables.sort_by_key(|variable| variable.channel.is_none());
    variables
}

/// The safe name and the element of each column of a draw file. Stan's arrays run through their first
/// index fastest.
pub fn in_file_order(schema: &Schema, model: &Model, states: usize) -> Vec<(String, Element)> {
    let mut columns = Vec::new();
    for Variable { safe_name, mut elements, .. } in variables(schema, model, states) {
        elements.sort_by_key(|element| element.second);
        columns.extend(elements.into_iter().map(|element| (safe_name.clone(), element)));
    }
    columns
}

/// A distinct identifier for each channel. A name that is one already is kept.
fn safe_names(schema: &Schema) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for channel in &schema.channels {
        let mut base = channel.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if !base.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            base.insert(0, 'x');
        }
        let is_taken = |name: &String| {
            names.contains(name)
                || *name != channel.name && schema.channels.iter().any(|other| other.name == *name)
        };
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let free = [base.clone()].into_iter().chain(numbered).find(|name| !is_taken(name));
        names.extend(free);
    }
    names
}
