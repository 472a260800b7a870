//! Numbers rounded for people to read.

/// A number to six significant digits, with no trailing zeros.
pub fn significant(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    let is_ordinary = rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs());
    if is_ordinary { rounded.to_string() } else { format!("{rounded:e}") }
}

/// An estimated probability, which is never shown as certain.
pub fn probability(probability: f64) -> String {
    match probability {
        ..0.001 => "<0.001".into(),
        ..=0.999 => format!("{probability:.3}"),
        _ => ">0.999".into(),
    }
}

/// The error of a probability, never as zero; empty if the bound that is shown already covers it.
pub fn error(probability: f64, mcse: f64) -> String {
    if mcse < 0.001 && !(0.001..=0.999).contains(&probability) {
        String::new()
    } else {
        format!("± {:.3}", mcse.max(0.001))
    }
}

/// A number down to the second significant digit of its `spread`.
pub fn to_spread(number: f64, spread: f64) -> String {
    let magnitude = |number: f64| number.abs().log10().floor();
    match 1.0 - magnitude(spread) {
        decimals if !decimals.is_finite() || !number.is_finite() => significant(number),
        decimals @ -6.0..=8.0 => format!("{number:.0$}", decimals.max(0.0) as usize),
        decimals if number.abs() >= 0.1 && (0.0..=16.0).contains(&decimals) => {
            format!("{number:.0$}", decimals as usize)
        }
        decimals => {
            format!("{number:.0$e}", (magnitude(number) + decimals).clamp(1.0, 16.0) as usize)
        }
    }
}

/// A bar whose length shows a probability.
pub fn bar(probability: f64) -> String {
    let halves = (probability * 60.0).round() as usize;
    "█".repeat(halves / 2) + &"▌".repeat(halves % 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_is_never_shown_as_certain() {
        assert_eq!([0.0, 0.5, 0.9996].map(probability), ["<0.001", "0.500", ">0.999"]);
        assert_eq!(
            [error(1.0, 0.0), error(0.002, 1e-4), error(0.0, 0.2)],
            ["", "± 0.001", "± 0.200"]
        );
    }

    #[test]
    fn digits_follow_the_spread_at_any_scale() {
        assert_eq!(to_spread(0.34321, 0.041), "0.343");
        assert_eq!(to_spread(123_456.7, 250.0), "123457");
        assert_eq!(to_spread(1.2343e-12, 3e-14), "1.234e-12");
        assert_eq!(to_spread(0.9000001131, 6.7e-8), "0.900000113");
        assert_eq!(to_spread(1.0, 0.0), "1");
    }
}
