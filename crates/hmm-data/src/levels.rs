//! Finds the levels of a Bernoulli or categorical column, and codes its cells.

use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

use super::cell::{Key, sorted_keys};
use super::column::{Gathered, PlaceOf, spelling_of};
use super::error::{listed, misuse, refuse};
use super::schema::levels_fault;
use super::{FamilyKind, Result, limits, number};

/// The distinct labels in sort order, each in its commonest spelling.
pub(super) fn distinct(column: &Gathered) -> Result<Vec<String>> {
    let mut numbers = FxHashSet::default();
    // Small codes are nearly all there ever is, and need no hashing.
    let mut small = [false; 64];
    for number in column.numbers() {
        match small.get_mut(number as usize).filter(|_| f64::from(number as u8) == number) {
            Some(seen) if *seen => continue,
            Some(seen) => *seen = true,
            None => {}
        }
        if numbers.insert(number.to_bits()) && numbers.len() > limits::CATEGORIES {
            break;
        }
    }
    let numbers = numbers.into_iter().map(|bits| (f64::from_bits(bits).to_string(), 0));
    let texts = column.spellings.names.iter().map(|text| text.nfc().collect::<String>());
    let mut labels: Vec<(Key, usize, String)> = (numbers.chain(texts.zip(column.uses.clone())))
        .map(|(label, uses)| (Key::of(&label), uses, label))
        .collect();
    labels.sort_by(|a, b| a.0.order(&b.0).then(b.1.cmp(&a.1)).then(b.2.cmp(&a.2)));
    labels.dedup_by(|a, b| a.0 == b.0);
    if labels.len() > limits::CATEGORIES {
        refuse!("{} has more categories than the limit of {}", column.title, limits::CATEGORIES);
    }
    Ok(labels.into_iter().map(|label| label.2).collect())
}

/// The usual coding of two outcomes that holds all the column's cells, if one does.
pub(super) fn binary(column: &Gathered) -> Option<Vec<String>> {
    let fits = |pair: &[f64; 2]| {
        number::all(&column.cells, |x| x.is_nan() | (x == pair[0]) | (x == pair[1]))
    };
    let pair = [[0.0, 1.0], [1.0, 2.0]].into_iter().find(fits)?;
    column.uses.is_empty().then(|| pair.map(|level| level.to_string()).into())
}

/// Replaces each cell by the place of its label among `levels`.
pub(super) fn encode(
    column: &mut Gathered,
    family: FamilyKind,
    levels: &[String],
    place_of: PlaceOf,
) -> Result<()> {
    if let Some(fault) = levels_fault(family, levels) {
        misuse!("{fault}");
    }
    let keys = sorted_keys(levels);
    let is_own_code = |(key, code): &(Key, usize)| *key == Key::Number(*code as f64);
    if column.uses.is_empty()
        && keys.iter().all(is_own_code)
        && number::are_codes(&column.cells, keys.len() as f64)
    {
        return Ok(());
    }
    let code_of = |key: Key| {
        keys.binary_search_by(|level| level.0.order(&key)).ok().map(|at| keys[at].1 as f64)
    };
    let texts: Vec<_> = column.spellings.names.iter().map(|text| code_of(Key::of(text))).collect();
    let small: Vec<_> = (0..64).map(|number| code_of(Key::Number(number.into()))).collect();
    for index in 0..column.cells.len() {
        let cell = column.cells[index];
        let code = match spelling_of(cell) {
            Some(spelling) => texts[spelling],
            None if cell.is_nan() => continue,
            None if cell < 64.0 && f64::from(cell as u8) == cell => small[cell as usize],
            None => code_of(Key::Number(cell)),
        };
        let Some(code) = code else {
            refuse!(
                "{}, which is not among the levels {}; correct it, or name it with `missing`",
                column.cite(index, place_of),
                listed(levels)
            );
        };
        column.cells[index] = code;
    }
    Ok(())
}
