//! Marks on a page, in pixels from its top left corner.

use std::fmt::Write;

use maud::{Html, Output, ToHtml, html};

use super::palette::{INK, state_colour};
use crate::report::text::clip;

/// The width of every figure. At a journal's 180 mm, its text is 8 points high.
pub const WIDTH: f64 = 760.0;
/// A generous width for one character, since no font is at hand to measure.
pub const CHARACTER: f64 = 6.8;

/// A figure, which can stand in an HTML page or be saved as a file.
#[derive(Clone, Debug)]
pub struct Svg(Html);

impl Svg {
    /// The contents of an SVG file.
    pub fn into_string(self) -> String {
        self.0.into_string()
    }
}

impl ToHtml for Svg {
    fn append_html_to(&self, output: &mut Output) {
        output.push(&self.0);
    }
}

/// The point of a text that is put at its position.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

fn px(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// `text`, shortened to fit in `width`.
pub fn fitted(text: &str, width: f64) -> String {
    clip(text, ((width / CHARACTER) as usize).max(1))
}

/// The room that the longest of some texts needs.
pub fn room<'a>(texts: impl IntoIterator<Item = &'a String>) -> f64 {
    texts.into_iter().map(|text| text.chars().count()).max().unwrap_or(0) as f64 * CHARACTER
}

/// Many marks of one style, which take far fewer bytes than an element each.
#[derive(Clone, Default)]
pub struct Path(String);

impl Path {
    fn push(&mut self, command: std::fmt::Arguments) -> &mut Self {
        self.0.write_fmt(command).expect("a string has room");
        self
    }

    pub fn start(&mut self, x: f64, y: f64) -> &mut Self {
        self.push(format_args!("M{} {}", px(x), px(y)))
    }

    pub fn line(&mut self, x: f64, y: f64) -> &mut Self {
        self.push(format_args!("L{} {}", px(x), px(y)))
    }

    pub fn across(&mut self, x: f64) -> &mut Self {
        self.push(format_args!("H{}", px(x)))
    }

    pub fn upright(&mut self, y: f64) -> &mut Self {
        self.push(format_args!("V{}", px(y)))
    }

    /// A dot as wide as the stroke.
    pub fn dot(&mut self, x: f64, y: f64) -> &mut Self {
        self.start(x, y).push(format_args!("h.01"))
    }

    pub fn rectangle(&mut self, [left, right]: [f64; 2], [top, bottom]: [f64; 2]) -> &mut Self {
        self.start(left, top).across(right).upright(bottom).across(left).push(format_args!("z"))
    }
}

#[derive(Default)]
pub struct Canvas(Vec<Html>);

impl Canvas {
    pub fn stroke(&mut self, path: &Path, colour: &str, width: f64) {
        self.0.push(
            html! { path d=(path.0) fill="none" stroke=(colour) stroke-width=(px(width)) {} },
        );
    }

    pub fn fill(&mut self, path: &Path, colour: &str) {
        self.0.push(html! { path d=(path.0) fill=(colour) {} });
    }

    pub fn wash(&mut self, path: &Path, colour: &str, opacity: f64) {
        self.0.push(html! { path d=(path.0) fill=(colour) fill-opacity=(opacity) {} });
    }

    /// Text centred on the height `y`.
    pub fn text(&mut self, x: f64, y: f64, anchor: Anchor, text: &str) {
        let anchor = match anchor {
            Anchor::Start => Some("start"),
            Anchor::Middle => None,
            Anchor::End => Some("end"),
        };
        self.0.push(html! { text x=(px(x)) y=(px(y + 4.2)) text-anchor=[anchor] { (text) } });
    }

    /// Centred text of any size and colour.
    pub fn styled(&mut self, x: f64, y: f64, size: f64, colour: &str, text: &str) {
        let y = px(y + 0.35 * size);
        self.0.push(html! { text x=(px(x)) y=(y) font-size=(size) fill=(colour) { (text) } });
    }

    pub fn heading(&mut self, x: f64, y: f64, text: &str) {
        let (x, y) = (px(x), px(y + 4.2));
        self.0.push(html! { text x=(x) y=(y) text-anchor="start" font-weight="bold" { (text) } });
    }

    /// Centred text that reads upwards.
    pub fn sideways(&mut self, x: f64, y: f64, text: &str) {
        let place = format!("translate({} {}) rotate(-90)", px(x + 4.2), px(y));
        self.0.push(html! { text transform=(place) { (text) } });
    }

    /// The colour of each state, in rows from the top of the figure. Returns the height they take.
    pub fn legend(&mut self, left: f64, states: usize) -> f64 {
        const ENTRY: f64 = 38.0;
        let first = left + 40.0;
        let per_row = ((WIDTH - first) / ENTRY) as usize;
        self.text(left, 10.0, Anchor::Start, "State");
        for state in 0..states {
            let (x, y) =
                (first + (state % per_row) as f64 * ENTRY, (state / per_row) as f64 * 18.0);
            let colour = state_colour(state, states);
            self.fill(Path::default().rectangle([x, x + 12.0], [y + 4.0, y + 16.0]), &colour);
            self.text(x + 16.0, y + 10.0, Anchor::Start, &(state + 1).to_string());
        }
        states.div_ceil(per_row) as f64 * 18.0 + 10.0
    }

    pub fn finish(self, title: &str, height: f64) -> Svg {
        let height = height.ceil();
        Svg(html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height)
                viewBox={ "0 0 " (WIDTH) " " (height) } role="img" fill=(INK) font-size="12"
                font-family="Helvetica, Arial, sans-serif" text-anchor="middle"
                stroke-linecap="round" stroke-linejoin="round"
            {
                title { (title) }
                rect width=(WIDTH) height=(height) fill="#fff" {}
                @for mark in &self.0 { (mark) }
            }
        })
    }
}
