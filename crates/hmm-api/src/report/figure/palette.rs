//! Colours that colour-blind readers can tell apart.

pub const INK: &str = "#1c2127";
pub const GREY: &str = "#8a939d";
pub const GRID: &str = "#e6e9ed";
pub const BLUE: &str = "#0072b2";
pub const PALE_BLUE: &str = "#a9cfe5";

/// Okabe and Ito's palette, with its black lightened to keep text on it legible.
const OKABE_ITO: [&str; 8] =
    [BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555"];

/// The colour of a state, from 0. No more than eight hues stay distinct, so more states take their
/// place on the viridis scale, which follows their order by mean.
pub fn state_colour(state: usize, states: usize) -> String {
    match states <= OKABE_ITO.len() {
        true => OKABE_ITO[state].into(),
        false => format!("#{:x}", colorous::VIRIDIS.eval_rational(state, states)),
    }
}

/// The fill for a probability, and the colour of text on it.
pub fn heat(probability: f64) -> (String, &'static str) {
    let fill = colorous::BLUES.eval_continuous(probability);
    (format!("#{fill:x}"), if probability > 0.62 { "#fff" } else { INK })
}
