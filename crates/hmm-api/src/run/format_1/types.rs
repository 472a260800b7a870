//! The types that release 0.1.0 saved, by position. Never change them.

#![expect(dead_code, reason = "postcard must pass over every field, needed or not")]

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

/// `checkpoint.bin`.
#[derive(Deserialize)]
pub struct Checkpoint {
    pub settings: Settings,
    jobs: u64,
    queue: Vec<Task>,
    pub survey: Survey,
    pub runs: BTreeMap<Target, ChainSet>,
    doubts: BTreeMap<usize, u32>,
    requested: BTreeSet<usize>,
    pub summits: BTreeMap<usize, Mode>,
    error: Option<f64>,
    pub finished: bool,
}

#[derive(Deserialize)]
pub struct Settings {
    pub states: RangeInclusive<usize>,
    pub chains: usize,
    pub seed: u64,
    pub precision: f64,
    pub sampler: Sampler,
    /// The warm-up and the draws.
    pub length: Option<(usize, usize)>,
}

#[derive(Deserialize, PartialEq)]
pub enum Sampler {
    Auto,
    Textbook,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Across,
    At(usize),
    Halved,
    Doubled,
}

#[derive(Deserialize)]
enum Task {
    Search(usize),
    Refine(Option<usize>),
    Chart(usize),
    Weigh(usize, f64, f64),
    Bound([usize; 2], f64, f64, f64),
    Start(Target),
    Extend(Target, usize),
    Inspect(Target),
    Retune(Target),
    Discard(Target),
    Summit(usize),
}

#[derive(Deserialize)]
pub struct Parameters {
    pub states: usize,
    pub values: Vec<f64>,
}

#[derive(Deserialize)]
pub struct Mode {
    pub parameters: Parameters,
    pub log_likelihood: f64,
    pub height: f64,
}

#[derive(Deserialize)]
pub struct ChainSet {
    pub chains: Chains,
    recipe: Recipe,
    capacity: usize,
    reviews: usize,
    pub is_warm: bool,
    has_passed: bool,
    pub former: Vec<Trace>,
}

#[derive(Deserialize)]
pub struct Chains {
    seed: u64,
    slices: u64,
    pub current: Vec<Parameters>,
    pub traces: Vec<Trace>,
    parameter_limit: u64,
    boost: (usize, f64),
    pub thinning: usize,
    pub warmup: usize,
    iterations: usize,
    work: f64,
    iteration_work: Option<f64>,
}

#[derive(Default, Deserialize)]
pub struct Trace {
    pub states: Vec<u8>,
    pub log_likelihood: Vec<f64>,
    pub log_posterior: Vec<f64>,
    pub parameters: Vec<Parameters>,
    tallies: Vec<(f64, u64)>,
    spacing: usize,
}

#[derive(Deserialize)]
struct Recipe {
    sampler: Sampler,
    states: RangeInclusive<usize>,
    observations: f64,
    charts: Vec<Chart>,
    appeal: Vec<f64>,
    floor: usize,
    rounds: usize,
    within: f64,
    jumps: f64,
    chart_jumps: f64,
}

#[derive(Deserialize)]
pub struct Survey {
    pub searches: Vec<Search>,
    pub sites: BTreeMap<usize, Vec<Site>>,
    fruitless: BTreeMap<usize, usize>,
    supported: usize,
    pub regions: Vec<Region>,
    pub bridges: BTreeMap<usize, Bridge>,
    work: f64,
}

#[derive(Deserialize)]
pub struct Search {
    pub modes: Vec<Vec<Mode>>,
    pub done: usize,
    pub coarseness: i32,
    carried: usize,
    index: usize,
    seed: u64,
}

#[derive(Deserialize)]
pub struct Site {
    pub mode: Mode,
    pub rough_mass: Option<f64>,
    charted: bool,
}

#[derive(Clone, Copy, Deserialize)]
pub struct LogRatio {
    pub value: f64,
    pub se: f64,
}

#[derive(Deserialize)]
pub struct Crossings {
    pub forward: Vec<f64>,
    reverse: Vec<f64>,
}

#[derive(Deserialize)]
pub struct Region {
    pub pilot: Pilot,
    pub crossings: Vec<Crossings>,
    pub mass: Option<LogRatio>,
    annealing_work: f64,
}

#[derive(Deserialize)]
pub struct Bridge {
    walkers: Vec<[Parameters; 2]>,
    crossings: Vec<Crossings>,
    charts: usize,
    spacing: f64,
    pub odds: Option<LogRatio>,
    work: f64,
}

#[derive(Deserialize)]
pub struct Pilot {
    pub chart: Chart,
    walkers: Vec<Parameters>,
    observations: f64,
    window: usize,
    windows: usize,
    pub settled: bool,
    level: (f64, f64),
    work: f64,
}

#[derive(Deserialize)]
pub struct Chart {
    pub states: usize,
    pivot: (usize, Vec<f64>, Vec<f64>),
    rebased: Vec<(Range<usize>, usize)>,
    bends: Vec<(usize, f64, f64)>,
    frame: (Vec<f64>, Vec<f64>, f64),
    summit: f64,
    step: f64,
    duration: f64,
    freedom: f64,
    walk: (Vec<f64>, Vec<f64>, f64, f64, u64, f64, bool),
    ladder: (usize, [f64; 2]),
    mix: ([f64; 5], f64),
}

/// `data.bin`. Written with its names, it is the `data.msgpack` of format 2.
#[derive(Deserialize, Serialize)]
pub struct Dataset {
    panel: Panel,
    schema: Schema,
    layout: Layout,
    inserted: usize,
    notes: Vec<String>,
    origins: Origins,
}

#[derive(Deserialize, Serialize)]
struct Panel {
    lengths: Vec<usize>,
    weights: Vec<u64>,
    channels: Vec<[Numbers; 2]>,
}

#[derive(Deserialize, Serialize)]
enum Numbers {
    Small(Vec<u8>),
    Any(Vec<f64>),
}

#[derive(Deserialize, Serialize)]
struct Schema {
    channels: Vec<Channel>,
    step: Option<Step>,
}

#[derive(Deserialize, Serialize)]
struct Channel {
    name: String,
    family: Family,
    levels: Vec<String>,
    trials: Option<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Family {
    Bernoulli,
    Categorical,
    Poisson,
    Binomial,
    Gaussian,
}

#[derive(Deserialize, Serialize)]
enum Step {
    Row,
    Number(f64),
    Seconds(f64),
    Months(u32),
    Weekday,
}

#[derive(Deserialize, Serialize)]
enum Layout {
    Long,
    Wide,
}

#[derive(Deserialize, Serialize)]
struct Origins {
    ids: Names,
    lines: Vec<u32>,
    timeline: Timeline,
    columns: Vec<Option<String>>,
}

#[derive(Deserialize, Serialize)]
struct Names {
    text: String,
    ends: Vec<usize>,
}

#[derive(Deserialize, Serialize)]
struct Timeline {
    notation: Notation,
    step: Option<Step>,
    anchors: Vec<(usize, f64)>,
}

#[derive(Deserialize, Serialize)]
enum Notation {
    Number,
    Numbered(String),
    Calendar(String),
}
