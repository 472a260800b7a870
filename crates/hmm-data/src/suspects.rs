//! Cells that read well but are probably not observations.

use rustc_hash::FxHashSet;

use super::cell::Key;
use super::column::{Gathered, PlaceOf, spelling_of};
use super::error::{quoted, refuse};
use super::table_row::{Cell, Place, TableRow};
use super::{Result, number};

const REMEDY: &str = "delete the row, or use `as_is` if it is data";

/// Watches for a row labelled as totals: by its id, or alone at the foot of the table.
#[derive(Default)]
pub(super) struct TotalsLabels {
    labelled: usize,
    last: Option<(Place, String)>,
}

impl TotalsLabels {
    pub fn watch(&mut self, row: &impl TableRow, id: Option<usize>) -> Result<()> {
        const WORDS: [&str; 10] = [
            "total",
            "totals",
            "subtotal",
            "grand total",
            "sum",
            "summe",
            "gesamt",
            "totaal",
            "mean",
            "average",
        ];
        let is_label = |cell: &&str| {
            cell.len() > 2
                && WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches(':')))
        };
        if let Some(id) = id.and_then(|column| row.value(column).text()).filter(is_label) {
            refuse!("{}: {} looks like a totals row; {REMEDY}", row.place(), quoted(id));
        }
        let first = (0..row.len()).map(|at| row.value(at)).find(|cell| *cell != Cell::EMPTY);
        self.last =
            first.and_then(Cell::text).filter(is_label).map(|label| (row.place(), label.into()));
        self.labelled += usize::from(self.last.is_some());
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        if let (1, Some((place, label))) = (self.labelled, self.last) {
            refuse!("{place}: {} looks like a totals row; {REMEDY}", quoted(&label));
        }
        Ok(())
    }
}

/// Refuses a last row that is the sum of the rows above and stands out from them.
pub(super) fn check_sums(cells: &[f64], width: usize, last_row: Place) -> Result<()> {
    let (above, last) = cells.split_at(cells.len() - width);
    let mut stands_out = false;
    for (offset, &total) in last.iter().enumerate() {
        let terms = above.iter().skip(offset).step_by(width).filter(|term| term.abs() > 0.0);
        let (sum, largest, count) = terms.fold((0.0, 0.0_f64, 0), |(sum, largest, count), term| {
            (sum + term, largest.max(term.abs()), count + 1)
        });
        if total.is_nan() || (sum - total).abs() > 1e-7 * total.abs() {
            return Ok(());
        }
        stands_out |= count >= 4 && total.abs() > 1.5 * largest;
    }
    if stands_out {
        refuse!("{last_row} is the sum of the rows above, like a totals row; {REMEDY}");
    }
    Ok(())
}

/// Refuses a first or last row whose labels occur nowhere else, if it looks like units or a footnote.
pub(super) fn check_remarks(column: &Gathered, place_of: PlaceOf) -> Result<()> {
    /// In fewer cells, a label may well occur only once.
    const MANY: usize = 20;
    let (cells, names) = (&column.cells, &column.spellings.names);
    let keys: Vec<Key> = names.iter().map(Key::of).collect();
    let uses = |key: &Key| -> usize {
        keys.iter().zip(&column.uses).filter(|other| other.0 == key).map(|other| other.1).sum()
    };
    for edge in [0, cells.len() - 1] {
        let Some(spelling) = spelling_of(cells[edge]) else { continue };
        let inward = (0..cells.len()).map(|index| index.abs_diff(edge));
        let row = inward.take_while(|&index| place_of(index) == place_of(edge));
        let row: Option<Vec<&Key>> = row.map(|at| Some(&keys[spelling_of(cells[at])?])).collect();
        let Some(row) = row.filter(|row| row.len() < cells.len()) else { continue };
        if row.iter().any(|&key| uses(key) > row.iter().filter(|&&other| other == key).count()) {
            continue;
        }
        let text = names.at(spelling);
        let others_recur = || keys.iter().all(|key| row.contains(&key) || uses(key) > 1);
        if text.starts_with(['(', '[', '*', '#'])
            || text.contains(": ")
            || (edge == 0 && cells.len() >= MANY * row.len() && others_recur())
        {
            refuse!(
                "{}, which no other row has, like a row of units or a footnote; {REMEDY}",
                column.cite(edge, place_of)
            );
        }
    }
    Ok(())
}

/// Refuses a label that other programs write for a missing value. `remedy` is the way to keep it.
pub(super) fn check_placeholders(column: &Gathered, place_of: PlaceOf, remedy: &str) -> Result<()> {
    let is_placeholder =
        |text: &str| [".", "?", "null"].iter().any(|word| word.eq_ignore_ascii_case(text));
    let holds_one = |cell| {
        spelling_of(cell).is_some_and(|text| is_placeholder(column.spellings.names.at(text)))
    };
    if let Some(cell) = column.cite_first(place_of, holds_one) {
        refuse!("{cell}; if it means missing, name it with `missing`. {remedy}");
    }
    Ok(())
}

/// The least and the greatest; the wrong way round if there are none.
fn range(numbers: impl Iterator<Item = f64>) -> (f64, f64) {
    numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)))
}

/// Refuses a run of nines, such as -99 or 9999, that lies far from all other values. `if_real` is the
/// way to keep it.
pub(super) fn check_missing_codes(
    column: &Gathered,
    place_of: PlaceOf,
    if_real: &str,
) -> Result<()> {
    const CODES: [f64; 11] =
        [99., 99.9, 99.99, 999., 999.9, 999.99, 9999., 9999.9, 99_999., 999_999., 9_999_999.];
    let is_code = |x: f64| x == -9.0 || (x.abs() >= 99.0 && CODES.contains(&x.abs()));
    let (low, high) = range(column.numbers().filter(|&x| !is_code(x)));
    let isolated = |x: f64| {
        let far = (low - x).max(x - high) > high - low && x != -9.0;
        low <= high && is_code(x) && (far || (x < 0.0 && low >= 0.0))
    };
    if let Some(index) = column.cells.iter().position(|&cell| isolated(cell)) {
        refuse!(
            "{}, far from the other values ({low} to {high}); if it means missing use \
             `missing {}`, and if it is real {if_real}",
            column.cite(index, place_of),
            column.cells[index]
        );
    }
    Ok(())
}

/// Whether the first or last column of a table looks like ids, times or frequencies.
pub(super) fn is_odd_column(edge: &[f64], inner: impl Iterator<Item = f64> + Clone) -> bool {
    if edge.len() < 3 || edge.iter().all(|cell| cell.to_bits() == edge[0].to_bits()) {
        return false;
    }
    let most = |count: usize| 2 * count > edge.len();
    if most(edge.iter().filter_map(|&cell| spelling_of(cell)).count()) {
        let labels: FxHashSet<usize> = inner.filter_map(spelling_of).collect();
        let texts = edge.iter().filter_map(|&cell| spelling_of(cell));
        return most(texts.filter(|text| !labels.contains(text)).count());
    }
    if edge.len() >= 10 && edge.is_sorted_by(|a, b| a < b) {
        return true;
    }
    if !edge.iter().all(|&cell| number::is_whole(cell)) {
        return false;
    }
    let (mut low, mut high, mut whole, mut fractions) = (f64::INFINITY, f64::NEG_INFINITY, 0, 0);
    for cell in inner.filter(|cell| !cell.is_nan()) {
        (low, high) = (low.min(cell), high.max(cell));
        *(if number::is_whole(cell) { &mut whole } else { &mut fractions }) += 1_usize;
    }
    let counting = edge.len() >= 5 && edge.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    let outside = edge.iter().filter(|&&cell| cell < low || cell > high).count();
    let top = range(edge.iter().copied()).1;
    let tall = top > 2.0 * high.max(1.0) && edge.iter().all(|&cell| cell >= 1.0);
    counting || fractions > whole || (top > 2.0 && most(outside)) || tall
}
