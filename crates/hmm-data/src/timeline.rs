//! Places timed rows on a grid of steps, and remembers the time of every step.

use serde::{Deserialize, Serialize};

use super::error::refuse;
use super::notation::{DAY, Notation};
use super::{Clock, Request, Result, Step, limits};

/// The time of each step of a panel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Timeline {
    notation: Notation,
    pub step: Option<Step>,
    /// Steps and their times: the first of each sequence, and those that `step` does not predict.
    anchors: Vec<(usize, f64)>,
}

/// Rows sorted by sequence and time.
pub(super) struct TimedRows<'a> {
    pub notation: Notation,
    pub times: &'a [f64],
    /// The number of rows in each sequence.
    pub counts: &'a [usize],
    /// How a message refers to a row.
    pub cite: &'a dyn Fn(usize) -> String,
}

/// Where rows fall among the steps.
pub(super) struct Grid {
    pub timeline: Timeline,
    pub lengths: Vec<usize>,
    /// Rows, each with the number of missing steps to insert before it.
    gaps: Vec<(usize, usize)>,
}

impl TimedRows<'_> {
    fn spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> + Clone + '_ {
        self.counts.iter().scan(0, |end, count| {
            *end += count;
            Some(*end - count..*end)
        })
    }

    /// Allocates nothing for the gaps, so that limits are met first.
    pub fn grid(&self, request: Request) -> Result<Grid> {
        let times = self.times;
        let pairs =
            self.spans().flat_map(|span| times[span].windows(2).map(|two| (two[0], two[1])));
        if let Some(fitted) = request.inherited_step() {
            fitted.check_same_kind(pairs.clone(), &self.notation)?;
        }
        let given = request.options.step.or(request.inherited_step());
        let step = match given {
            Some(step) => Some(step.suited_to(&self.notation)?),
            None => Step::commonest(pairs, &self.notation),
        };
        let (mut anchors, mut gaps, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        let (mut place, unit) = (0, step.unwrap_or(Step::Row));
        for span in self.spans() {
            let start = place;
            let mut anchor = (place, times[span.start]);
            anchors.push(anchor);
            for (row, &time) in span.clone().zip(&times[span]).skip(1) {
                let steps = self.steps_before(row, unit, given.is_some())?;
                if steps > 1 {
                    gaps.push((row, steps - 1));
                }
                place += steps;
                limits::check_steps(place + 1)?;
                if unit.after(anchor.1, place - anchor.0) != Some(time) {
                    anchor = (place, time);
                    anchors.push(anchor);
                }
            }
            place += 1;
            lengths.push(place - start);
        }
        limits::check_steps(place)?;
        let timeline = Timeline { notation: self.notation.clone(), step, anchors };
        Ok(Grid { timeline, lengths, gaps })
    }

    fn steps_before(&self, row: usize, step: Step, given: bool) -> Result<usize> {
        let (from, to) = (self.times[row - 1], self.times[row]);
        let both = || {
            let write = |time| self.notation.write(time).unwrap_or_default();
            let (before, here) = ((self.cite)(row - 1), (self.cite)(row));
            format!("the times {} ({before}) and {} ({here})", write(from), write(to))
        };
        match step.between(from, to, given) {
            Some(steps) if steps <= limits::GAP as f64 => Ok(steps as usize),
            Some(steps) => refuse!(
                "{} are {steps} steps of {step} apart, past the limit of {} for one gap; correct \
                 the time, or use `step`",
                both(),
                limits::GAP
            ),
            None => refuse!(
                "{} are not a whole number of steps of {step} apart; give the step with `step` \
                 (a number, month or weekday), or use `step row` to take each as one step",
                both()
            ),
        }
    }
}

impl Grid {
    /// Sequences of these lengths with no times of their own: each counts from 1.
    pub fn untimed(lengths: Vec<usize>) -> Self {
        let timeline = Timeline { notation: Notation::Number, step: None, anchors: Vec::new() };
        Self { timeline, lengths, gaps: Vec::new() }
    }

    pub fn inserted(&self) -> usize {
        self.gaps.iter().map(|gap| gap.1).sum()
    }

    /// One item a row becomes one item a step.
    pub fn spread<T: Clone>(&self, rows: Vec<T>, filler: T) -> Result<Vec<T>> {
        if self.gaps.is_empty() {
            return Ok(rows);
        }
        let mut steps = limits::room_for(rows.len() + self.inserted())?;
        let mut done = 0;
        for &(row, missing) in self.gaps.iter().take_while(|gap| gap.0 < rows.len()) {
            steps.extend_from_slice(&rows[done..row]);
            steps.resize(steps.len() + missing, filler.clone());
            done = row;
        }
        steps.extend_from_slice(&rows[done..]);
        Ok(steps)
    }
}

impl Timeline {
    pub fn clock(&self) -> Clock {
        match self.notation {
            _ if self.anchors.is_empty() => Clock::Steps,
            Notation::Calendar(_) => Clock::Dates,
            Notation::Number | Notation::Numbered(_) => Clock::Numbers,
        }
    }

    /// The time at `position` in the sequence that covers the steps `span`, or past its end, if a
    /// step tells it.
    fn time(&self, span: std::ops::Range<usize>, position: usize) -> Option<f64> {
        let place = span.start.saturating_add(position);
        let known = self.anchors.partition_point(|anchor| anchor.0 <= place && anchor.0 < span.end);
        let &(anchor, time) = self.anchors[..known].last()?;
        self.step.unwrap_or(Step::Row).after(time, place - anchor)
    }

    /// That time by its [clock](Self::clock).
    pub fn moment(&self, span: std::ops::Range<usize>, position: usize) -> Option<f64> {
        let unit = if self.notation.is_calendar() { DAY } else { 1.0 };
        Some(self.time(span, position)? / unit)
    }

    /// That time as it is written, or else nothing.
    pub fn label(&self, span: std::ops::Range<usize>, position: usize) -> String {
        if self.anchors.is_empty() {
            return position.saturating_add(1).to_string();
        }
        self.time(span, position).and_then(|time| self.notation.write(time)).unwrap_or_default()
    }
}
