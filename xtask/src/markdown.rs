//! Tables on standard output.

/// Starts a table whose column names are parted by ` | `. All but the first are set to the right.
pub fn header(names: &str) {
    println!("\n| {names} |\n|---|{}", "--:|".repeat(names.matches(" | ").count()));
}

/// Cells to put in a row.
pub fn cells<T>(values: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    values.into_iter().map(show).collect::<Vec<_>>().join(" | ")
}
