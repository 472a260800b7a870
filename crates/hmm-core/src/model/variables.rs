//! The names of a model's parameters.

use super::Model;
use super::block::{Block, Law};

/// What a parameter does. Places count from 0, and lags from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The chance of starting in a state, at the covariates' centres.
    Initial,
    /// The chance of a move, likewise.
    Transition,
    /// It belongs to the channel's family.
    Family,
    /// The coefficient of the channel's [slope](super::ChannelTerms::slopes) at this place.
    Slope(usize),
    /// The coefficient of the value so many steps back.
    Lag(usize),
    /// The coefficient of the noise so many steps back.
    Noise(usize),
    /// The spread of the subjects' levels.
    Subjects,
    /// The correlation of the channel with this later one.
    Correlation(usize),
    /// The coefficient of the [initial covariate](super::Terms::initial) at this place.
    InitialSlope(usize),
    /// The coefficient of the [transition covariate](super::Terms::transition) at this place.
    TransitionSlope(usize),
}

/// One number among the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// Its place in [`Parameters::values`](crate::Parameters::values).
    pub place: usize,
    /// The state, from 0; `None` if all states share it.
    pub state: Option<usize>,
    /// The next state or the label, from 0.
    pub second: Option<usize>,
}

impl Element {
    /// Its indices, from 1.
    pub fn indices(&self) -> impl Iterator<Item = usize> + use<> {
        self.state.into_iter().chain(self.second).map(|index| index + 1)
    }

    /// Such as `transition[1,2]`, or the name alone if it has no index.
    pub fn label(&self, name: &str) -> String {
        let indices: Vec<String> = self.indices().map(|index| index.to_string()).collect();
        if indices.is_empty() { name.into() } else { format!("{name}[{}]", indices.join(",")) }
    }
}

/// The parameters that share a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// Such as `transition`, `rate` or `slope_age`. It does not name the channel.
    pub name: String,
    /// The channel, unless it belongs to the hidden chain.
    pub channel: Option<usize>,
    /// What it does.
    pub role: Role,
    /// Its numbers, state by state. A move's slope has none for staying, which is what it is against.
    pub elements: Vec<Element>,
}

impl Block {
    /// For each parameter, its variable with no elements yet, and its second index.
    fn names(&self) -> Vec<(Variable, Option<usize>)> {
        let variable = |name: &str, channel, role| Variable {
            name: name.into(),
            channel,
            role,
            elements: Vec::new(),
        };
        match &self.law {
            Law::Family(family) => (family.names().into_iter())
                .map(|name| (variable(name.stem, self.channel, Role::Family), name.index))
                .collect(),
            Law::Effects(effects) => (effects.0.iter())
                .map(|effect| (variable(&effect.name, self.channel, effect.role), None))
                .collect(),
            Law::Correlation(correlation) => (correlation.entries())
                .map(|(row, column)| [column, row].map(|index| correlation.channels[index]))
                .map(|[first, second]| {
                    (variable("correlation", Some(first), Role::Correlation(second)), None)
                })
                .collect(),
        }
    }
}

impl Model {
    /// Every parameter with `states` states, once: those of each channel, then those of the chain.
    pub fn variables(&self, states: usize) -> Vec<Variable> {
        let chain = |name: &str, role, elements| Variable {
            name: name.into(),
            channel: None,
            role,
            elements,
        };
        let element = |place, state, second| Element { place, state: Some(state), second };
        let pairs = || (0..states).flat_map(|from| (0..states).map(move |to| (from, to)));
        let initial = (0..states).map(|state| element(state, state, None));
        let moves = pairs().map(|(from, to)| element(states + from * states + to, from, Some(to)));
        let mut variables = vec![
            chain("initial", Role::Initial, initial.collect()),
            chain("transition", Role::Transition, moves.collect()),
        ];
        let first = states * (states + 1);
        for block in &self.blocks {
            let start = variables.len();
            for (index, (variable, second)) in block.names().into_iter().enumerate() {
                let is_new = second.is_none_or(|second| second == 0) || variables.len() == start;
                variables.extend(is_new.then_some(variable));
                let elements = &mut variables.last_mut().expect("one has been added").elements;
                let place =
                    |state: usize| first + state * self.width() + block.parameters.start + index;
                match block.is_shared(index) {
                    true => elements.push(Element { place: place(0), state: None, second }),
                    false => elements
                        .extend((0..states).map(|state| element(place(state), state, second))),
                }
            }
        }
        let (first, count) = (first + states * self.width(), self.pair_width());
        for (index, effect) in self.pair_effects.0.iter().enumerate().filter(|_| states > 1) {
            let slope =
                |(from, to)| element(first + (from * states + to) * count + index, from, Some(to));
            let slopes = pairs().filter(|(from, to)| from != to).map(slope);
            variables.push(chain(&effect.name, effect.role, slopes.collect()));
        }
        variables
            .iter_mut()
            .for_each(|variable| variable.elements.sort_by_key(|element| element.place));
        variables.sort_by_key(|variable| variable.channel.unwrap_or(usize::MAX));
        variables
    }

    /// The sd of the normal prior of a variable's coefficients, if it has one. The first spread of
    /// subjects has the positive half of that.
    pub fn prior_sd(&self, variable: &Variable) -> Option<f64> {
        let mut effects: Vec<_> = self.pair_effects.0.iter().collect();
        for block in self.blocks.iter().filter(|block| block.channel == variable.channel) {
            if let Law::Effects(own) = &block.law {
                effects.extend(&own.0);
            }
        }
        effects.into_iter().find(|effect| effect.role == variable.role).map(|effect| effect.sd)
    }

    /// A label for each parameter, with its place in [`Parameters::values`](crate::Parameters::values),
    /// in that order. Such as `transition[1,2]`, or with several channels `channel 2: rate[1]`.
    pub fn labels(&self, states: usize) -> Vec<(usize, String)> {
        let mut labels = Vec::new();
        for Variable { name, channel, role, elements } in self.variables(states) {
            let name = match (channel.filter(|_| self.slots.len() > 1), role) {
                (Some(first), Role::Correlation(second)) => {
                    format!("channels {} and {}: {name}", first + 1, second + 1)
                }
                (Some(channel), _) => format!("channel {}: {name}", channel + 1),
                (None, _) => name,
            };
            labels.extend(elements.iter().map(|element| (element.place, element.label(&name))));
        }
        labels.sort_unstable();
        labels
    }
}
