//! The states of many sequences: a row a sequence and a cell a step.

use hmm_data::Dataset;

use super::axes::{Axes, Scale};
use super::canvas::{Anchor, Canvas, Path, Svg, WIDTH, fitted, room};
use super::excerpt::Excerpt;
use super::palette::{INK, state_colour};
use crate::report::text::{level, number};

/// Sequences of up to this many steps have their first channel's values written in the cells.
pub const MAX_WRITTEN: usize = 16;
const ROW: f64 = 21.0;

fn written(data: &Dataset, row: &Excerpt, step: usize) -> Option<String> {
    let (channel, cells) = (&data.schema.channels[0], row.cells(data, 0));
    let value = Some(cells.values[step]).filter(|value| !value.is_nan())?;
    Some(match channel.family {
        family if family.has_levels() => level(channel, value as usize),
        family if family.needs_trials() => format!("{value}/{}", cells.trials_at(step)),
        family if family.is_real() => number(value),
        _ => value.to_string(),
    })
}

/// # Panics
/// If there are no rows.
pub fn state_grid(data: &Dataset, rows: &[Excerpt]) -> Svg {
    let longest = rows.iter().max_by_key(|row| row.steps()).expect("there is a row");
    let (states, steps, mut canvas) = (longest.states, longest.steps(), Canvas::default());
    let share_times = rows
        .iter()
        .all(|row| [1, row.steps()].iter().all(|&at| row.time(data, at) == longest.time(data, at)));
    let name = |row: &Excerpt| match share_times {
        true => row.name(data),
        false => format!("{}, from {}", row.name(data), row.time(data, 1)),
    };
    let names: Vec<String> = rows.iter().map(name).collect();
    let left = room(&names) + 34.0;
    let top = canvas.legend(left, states);
    let x = Scale::bands(1, steps, [left, WIDTH - 24.0]);
    let y = Scale::new([0.0, 1.0], [top + rows.len() as f64 * ROW, top]);
    let are_written = steps <= MAX_WRITTEN;
    let reach = if are_written { 0.5 - 1.0 / x.unit() } else { 0.5 };
    let ceiling = |row: usize| top + row as f64 * ROW;

    let mut paths = vec![[Path::default(), Path::default()]; states];
    for (index, row) in rows.iter().enumerate() {
        let floor = ceiling(index) + ROW - 3.0;
        for (step, (state, chance)) in row.likeliest().enumerate() {
            let sides = x.near(step as f64 + 1.0, reach);
            paths[state][0].rectangle(sides, [ceiling(index), floor]);
            paths[state][1].rectangle(sides, [floor - chance * (ROW - 3.0), floor]);
        }
    }
    for (state, [whole, share]) in paths.iter().enumerate() {
        canvas.wash(whole, &state_colour(state, states), 0.2);
        canvas.wash(share, &state_colour(state, states), if are_written { 0.45 } else { 1.0 });
    }
    for (index, (row, name)) in rows.iter().zip(&names).enumerate() {
        let middle = ceiling(index) + (ROW - 3.0) / 2.0;
        canvas.text(left - 7.0, middle, Anchor::End, name);
        for step in (0..row.steps()).filter(|_| are_written) {
            let text =
                written(data, row, step).map_or("·".into(), |text| fitted(&text, x.unit() * 1.1));
            canvas.styled(x.at(step as f64 + 1.0), middle, 11.0, INK, &text);
        }
    }
    canvas.sideways(10.0, y.middle(), "Sequence");
    let (ticks, title) = match share_times {
        true => (longest.time_ticks(data, &x), "Time"),
        false => (x.whole_ticks(16), "Step in the sequence"),
    };
    Axes { x, y }.bottom(&mut canvas, &ticks, title);
    canvas.finish("The most probable states of some sequences", y.pixels[0] + 42.0)
}
