//! Tables on standard output.

/// The top of a table whose column names are parted by ` | `. All but the first are set to the right.
pub fn heading(names: &str) -> String {
    format!("\n| {names} |\n|---|{}", "--:|".repeat(names.matches(" | ").count()))
}

/// Starts a table with this [`heading`].
pub fn header(names: &str) {
    println!("{}", heading(names));
}

/// Cells to put in a row.
pub fn cells<T>(values: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    values.into_iter().map(show).collect::<Vec<_>>().join(" | ")
}
