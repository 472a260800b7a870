//! A variable as JSON: a list over the states unless they share it, of lists if it has a second index.

use hmm_core::{Element, Variable};
use serde_json::Value;

/// How many levels of lists a value has.
pub fn depth(value: &Value) -> usize {
    value.as_array().map_or(0, |list| 1 + list.first().map_or(0, depth))
}

/// The lengths of a variable's list of states and of its inner lists, if it has them.
fn lengths(variable: &Variable, states: usize) -> [Option<usize>; 2] {
    let last = variable.elements.iter().filter_map(|element| element.second).max();
    [variable.elements[0].state.map(|_| states), last.map(|last| last + 1)]
}

fn zeros(variable: &Variable, states: usize) -> Value {
    let lengths = lengths(variable, states).into_iter().flatten();
    lengths.rev().fold(Value::from(0.0), |inner, length| vec![inner; length].into())
}

fn entry<'a>(value: &'a mut Value, element: &Element) -> &'a mut Value {
    element.indices().fold(value, |list, index| &mut list[index - 1])
}

fn has_shape(given: &Value, pattern: &Value) -> bool {
    match (given, pattern) {
        (Value::Array(given), Value::Array(pattern)) => {
            given.len() == pattern.len() && given.iter().all(|one| has_shape(one, &pattern[0]))
        }
        _ => given.is_number() && pattern.is_number(),
    }
}

/// A variable's part of all `values`.
pub fn write(variable: &Variable, states: usize, values: &[f64]) -> Value {
    let mut written = zeros(variable, states);
    for element in &variable.elements {
        *entry(&mut written, element) = values[element.place].into();
    }
    written
}

/// Fills in a variable's part of `values`, or says what is wrong with the `given` one.
pub fn read(
    variable: &Variable,
    states: usize,
    mut given: Value,
    values: &mut [f64],
) -> Result<(), String> {
    if !has_shape(&given, &zeros(variable, states)) {
        let [rows, inner] = lengths(variable, states);
        let each = inner.map_or("a number".into(), |length| format!("a list of {length} numbers"));
        return Err(match rows {
            Some(_) => format!("must list {each} for each of the {states} states in \"initial\""),
            None => format!("must be {each}, since the states share it"),
        });
    }
    for element in &variable.elements {
        values[element.place] = entry(&mut given, element).take().as_f64().unwrap_or(f64::NAN);
    }
    // Only the slopes of staying can be left.
    let rows = given.as_array().into_iter().flatten().filter_map(Value::as_array);
    if rows.flatten().filter_map(Value::as_f64).any(|left| left != 0.0) {
        return Err("must have 0 on its diagonal, since each move is against staying".into());
    }
    Ok(())
}
