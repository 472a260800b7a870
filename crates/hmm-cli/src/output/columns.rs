//! Text in aligned columns.

use std::io::{self, Write};

/// Writes indented rows. `alignment` has `<` or `>` for each column.
pub fn write(out: &mut dyn Write, alignment: &str, rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<usize> = (0..alignment.len()).map_while(width).collect();
    for row in rows {
        let mut line = String::new();
        for ((cell, &width), side) in row.iter().zip(&widths).zip(alignment.chars()) {
            // A user's text must not break the line or steer the terminal.
            let cell = cell.replace(char::is_control, " ");
            let padding = " ".repeat(width - cell.chars().count());
            line.extend(if side == '<' {
                ["  ", &cell, &padding]
            } else {
                ["  ", &padding, &cell]
            });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// A row of headings.
pub fn headings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}
