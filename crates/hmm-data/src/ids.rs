//! Numbers the ids of a long table in sort order.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::cell::{Missing, fold};
use super::column::PlaceOf;
use super::error::{quoted, refuse};
use super::names::{Interner, Names};
use super::table_row::{Cell, Place};
use super::{Result, number};

/// An id with its accents composed.
pub(super) fn read(id: Cell<'_>, place: Place) -> Result<Cow<'_, str>> {
    let id = id.spelled();
    if id.is_empty() {
        refuse!(
            "{place}: the id is empty; give every row its id, and delete rows that are not data"
        );
    }
    Ok(if id.is_ascii() { id } else { id.nfc().collect::<String>().into() })
}

#[derive(Default)]
pub(super) struct Ids {
    spellings: Interner,
    of_row: Vec<u32>,
    /// The id of the row before if it was typed, which then need not be spelled again.
    last: Option<Cell<'static>>,
}

impl Ids {
    pub fn push(&mut self, id: Cell, place: Place) -> Result<()> {
        if self.last == Some(id) {
            self.of_row.extend(self.of_row.last().copied());
            return Ok(());
        }
        self.last = match id {
            Cell::Number(number) => Some(Cell::Number(number)),
            Cell::Integer(integer) => Some(Cell::Integer(integer)),
            Cell::Text(_) | Cell::Time(_) => None,
        };
        let id = read(id, place)?;
        let same = |last: &u32| self.spellings.names.at(*last as usize) == id;
        let repeated = self.of_row.last().copied().filter(same);
        self.of_row.push(repeated.unwrap_or_else(|| self.spellings.intern(&id)));
        Ok(())
    }

    /// The sorted ids, and each row's place among them. Numbers sort by value, before text.
    pub fn sorted(mut self, as_is: bool, place_of_row: PlaceOf) -> Result<(Names, Vec<u32>)> {
        let spellings = std::mem::take(&mut self.spellings).names;
        let place_of = |id: usize| {
            place_of_row(self.of_row.iter().position(|&other| other as usize == id).unwrap_or(0))
        };
        if let Some(id) = spellings.iter().position(|id| !as_is && Missing::default().has_text(id))
        {
            refuse!(
                "{}: the id {} means missing, and such rows would form one sequence; give them \
                 their ids, or use `as_is` if it is a name",
                place_of(id),
                quoted(spellings.at(id))
            );
        }
        // Longer numbers lose digits, so they are compared as text.
        let value = |id: &str| number::plain(id).filter(|id| id.abs() < 9e15).unwrap_or(f64::MAX);
        let values: Vec<f64> = spellings.iter().map(value).collect();
        let mut folded = Names::default();
        for (id, &value) in spellings.iter().zip(&values) {
            folded.push(&if value == f64::MAX { fold(id) } else { String::new() });
        }
        let by_meaning = |a: usize, b: usize| {
            values[a].total_cmp(&values[b]).then_with(|| folded.at(a).cmp(folded.at(b)))
        };
        let spelled = |id: usize| (spellings.at(id).len(), spellings.at(id));
        let mut order: Vec<usize> = (0..spellings.len()).collect();
        order.sort_unstable_by(|&a, &b| by_meaning(a, b).then_with(|| spelled(a).cmp(&spelled(b))));

        // 3 and 3.0 are one id, but 07 and 7, 1.1 and 1.10, or ab and AB may be two.
        let is_whole = |id: usize| {
            let padded = matches!(spellings.at(id).as_bytes(), [b'0', b'0'..=b'9', ..]);
            values[id] < f64::MAX && number::is_whole(values[id]) && !padded
        };
        let (mut names, mut places) = (Names::default(), vec![0; order.len()]);
        for (at, &id) in order.iter().enumerate() {
            let before = at.checked_sub(1).map(|before| order[before]);
            match before.filter(|&before| !as_is && by_meaning(before, id).is_eq()) {
                None => names.push(spellings.at(id)),
                Some(twin) if is_whole(twin) && is_whole(id) => {}
                Some(twin) => {
                    let cite = |id| format!("{} on {}", quoted(spellings.at(id)), place_of(id));
                    refuse!(
                        "the ids {} and {} differ only in spelling; make them alike, or use \
                         `as_is` if they are two sequences",
                        cite(twin),
                        cite(id)
                    );
                }
            }
            places[id] = names.len() as u32 - 1;
        }
        self.of_row.iter_mut().for_each(|id| *id = places[*id as usize]);
        Ok((names, self.of_row))
    }
}
