//! Text in aligned columns.

use std::io::{self, Write};

use hmm_data::text::escaped;

/// Writes indented rows. `alignment` has `<` or `>` for each column.
pub fn write(out: &mut dyn Write, alignment: &str, rows: &[Vec<String>]) -> io::Result<()> {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| escaped(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<usize> = (0..alignment.len()).map_while(width).collect();
    for row in &rows {
        let mut line = String::new();
        for ((cell, &width), side) in row.iter().zip(&widths).zip(alignment.chars()) {
            let padding = " ".repeat(width - cell.chars().count());
            line.extend(if side == '<' { ["  ", cell, &padding] } else { ["  ", &padding, cell] });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// A row of headings.
pub fn headings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}
