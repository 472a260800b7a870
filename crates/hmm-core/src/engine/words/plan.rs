//! Turns symbol sequences into a [`Program`] that computes what they share only once.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::dictionary;
use crate::simd::{LANES, Lanes, Program, STAGE_DEPTH, Section, Stage, Step};

/// Suffixes are not rescaled, so they stay short.
const LONGEST_SUFFIX: usize = 24;
/// A section has enough sequences to overlap their steps, and enough symbols to pay for its start.
const SECTION_SEQUENCES: usize = 16;
const SECTION_SYMBOLS: usize = 4096;

struct Sequence<'a> {
    /// The symbols that the suffix does not hold.
    prefix: &'a [u16],
    /// Its suffix's vector at first, and then that vector's place among the groups.
    suffix: u32,
    weight: f64,
}

/// A stretch of symbols that a run of sorted sequences shares, in a tree of prefixes.
struct Branch {
    parent: Option<usize>,
    sequences: Range<usize>,
    /// Where in those sequences it starts.
    depth: usize,
    /// How many of them, the first ones, end with it.
    ending: usize,
}

fn shared(a: &[u16], b: &[u16]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Sorts the sequences, and returns how many symbols each shares with the one before.
fn sort(sequences: &mut [Sequence<'_>]) -> Vec<usize> {
    sequences.sort_by_key(|sequence| sequence.prefix);
    let later = sequences.windows(2).map(|pair| shared(pair[0].prefix, pair[1].prefix));
    std::iter::once(0).chain(later).collect()
}

pub(super) fn plan<'a>(
    symbols: usize,
    weighted: impl Iterator<Item = (&'a [u16], f64)>,
) -> Program {
    let split = |(all, weight): (&'a [u16], f64)| {
        let (&last, prefix) = all.split_last()?;
        Some(Sequence { prefix, suffix: last.into(), weight })
    };
    let sequences = &mut weighted.filter_map(split).collect::<Vec<_>>()[..];
    let suffix_steps = grow_suffixes(symbols, sequences);
    let suffixes = group_suffixes(symbols + suffix_steps.len(), sequences);

    let (mut text, mut strings) = (Vec::new(), Vec::new());
    let runs = divide(sequences);
    let trees: Vec<_> =
        runs.into_iter().map(|run| branch_out(sequences, run, &mut text, &mut strings)).collect();
    let pairs = dictionary::compress(symbols, &mut text, &mut strings);
    let mut spellings = strings.into_iter().map(|string| &text[string]);
    let section = |tree: &Vec<Branch>| {
        lay_out(sequences, tree, &spellings.by_ref().take(tree.len()).collect::<Vec<_>>())
    };
    let sections: Vec<Section> = trees.iter().map(section).collect();
    let vectors = sections.iter().map(Section::vectors).max().unwrap_or(1);
    Program { symbols, pairs, suffix_steps, suffixes, sections, vectors }
}

/// Moves symbols from the prefixes to the suffixes for as long as that saves steps.
fn grow_suffixes(symbols: usize, sequences: &mut [Sequence<'_>]) -> Vec<Step> {
    let (common, mut steps) = (sort(sequences), Vec::new());
    for _ in 1..LONGEST_SUFFIX {
        let (mut longer, mut saved) = (FxHashMap::default(), 0.0);
        for (sequence, &common) in sequences.iter().zip(&common) {
            let Some(&last) = sequence.prefix.last() else { continue };
            let fresh = (symbols + steps.len() + longer.len()) as u32;
            longer.entry((sequence.suffix, last)).or_insert(fresh);
            // A symbol of a long stretch is only part of a word.
            let own = sequence.prefix.len().saturating_sub(common);
            saved += if own == 0 { 0.0 } else { 1.0 / (own / 8).clamp(1, 8) as f64 };
        }
        if 1.5 * longer.len() as f64 >= saved {
            break;
        }
        steps.resize(steps.len() + longer.len(), Step::default());
        for sequence in &mut *sequences {
            let Some((&last, prefix)) = sequence.prefix.split_last() else { continue };
            let suffix = longer[&(sequence.suffix, last)];
            steps[suffix as usize - symbols] = Step { source: sequence.suffix, word: last.into() };
            (sequence.prefix, sequence.suffix) = (prefix, suffix);
        }
    }
    steps
}

/// Lists the suffixes in use, commonest first so that a prefix meets few groups.
fn group_suffixes(vectors: usize, sequences: &mut [Sequence<'_>]) -> Vec<u32> {
    let mut uses = vec![0_u32; vectors];
    sequences.iter().for_each(|sequence| uses[sequence.suffix as usize] += 1);
    let mut suffixes: Vec<u32> =
        (0..vectors as u32).filter(|&suffix| uses[suffix as usize] > 0).collect();
    suffixes.sort_by_key(|&suffix| std::cmp::Reverse(uses[suffix as usize]));
    let mut places = vec![0; vectors];
    (0..).zip(&suffixes).for_each(|(place, &suffix)| places[suffix as usize] = place);
    sequences.iter_mut().for_each(|sequence| sequence.suffix = places[sequence.suffix as usize]);
    suffixes
}

/// Sorts the sequences into one run a section.
fn divide(sequences: &mut [Sequence<'_>]) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut symbols) = (Vec::new(), 0, 0);
    let common = sort(sequences);
    for (end, (sequence, common)) in (1..).zip(sequences.iter().zip(common)) {
        symbols += sequence.prefix.len() - common;
        if end == sequences.len()
            || (end - start >= SECTION_SEQUENCES && symbols >= SECTION_SYMBOLS)
        {
            runs.push(start..end);
            (start, symbols) = (end, 0);
        }
    }
    runs
}

/// The tree of a run's prefixes, parents first. Each branch adds its symbols as one more string.
fn branch_out(
    sequences: &[Sequence<'_>],
    run: Range<usize>,
    text: &mut Vec<u16>,
    strings: &mut Vec<Range<usize>>,
) -> Vec<Branch> {
    let mut tree = vec![Branch { parent: None, sequences: run, depth: 0, ending: 0 }];
    let mut index = 0;
    while let Some(branch) = tree.get_mut(index) {
        let own = &sequences[branch.sequences.clone()];
        let (first, last) =
            (&own[0].prefix[branch.depth..], &own[own.len() - 1].prefix[branch.depth..]);
        let length = if own.len() == 1 { first.len() } else { shared(first, last) };
        strings.push(text.len()..text.len() + length);
        text.extend(&first[..length]);
        let depth = branch.depth + length;
        branch.ending = own.partition_point(|sequence| sequence.prefix.len() == depth);
        let mut start = branch.sequences.start + branch.ending;
        for child in own[branch.ending..].chunk_by(|a, b| a.prefix[depth] == b.prefix[depth]) {
            tree.push(Branch {
                parent: Some(index),
                sequences: start..start + child.len(),
                depth,
                ending: 0,
            });
            start += child.len();
        }
        index += 1;
    }
    tree
}

/// Orders a tree's steps by their distance from the root, so that neighbours never wait for each other.
fn lay_out(sequences: &[Sequence<'_>], tree: &[Branch], spellings: &[&[u16]]) -> Section {
    let (mut levels, mut widths) = (Vec::<Range<usize>>::new(), Vec::new());
    for (branch, words) in tree.iter().zip(spellings) {
        let start = branch.parent.map_or(0, |parent| levels[parent].end);
        widths.resize(widths.len().max(start + words.len()), 0);
        widths[start..start + words.len()].iter_mut().for_each(|width| *width += 1);
        levels.push(start..start + words.len());
    }
    let running = |total: &mut usize, width: &usize| Some(std::mem::replace(total, *total + width));
    let mut places: Vec<usize> = widths.iter().scan(0, running).collect();
    let mut steps = vec![Step::default(); widths.iter().sum()];
    let mut section = Section::default();
    section.stages.resize(widths.len().div_ceil(STAGE_DEPTH), Stage::default());
    let mut tips = Vec::new();
    for ((branch, words), levels) in tree.iter().zip(spellings).zip(levels) {
        let own = &sequences[branch.sequences.clone()];
        let weight = own.iter().map(|sequence| sequence.weight).sum();
        let mut source = branch.parent.map_or(0, |parent| tips[parent]);
        for (level, &word) in levels.zip(*words) {
            steps[places[level]] = Step { source, word: word.into() };
            places[level] += 1;
            source = places[level] as u32;
            if (level + 1).is_multiple_of(STAGE_DEPTH) {
                section.stages[level / STAGE_DEPTH].carried.push(weight);
            }
        }
        tips.push(source);
        add_meetings(&mut section, source, &own[..branch.ending]);
    }
    let weights = section.weights.iter().flat_map(|weights| weights.0);
    let weights: Vec<f64> = weights.filter(|&weight| weight > 0.0).collect();
    section.packed.resize(weights.len().div_ceil(LANES), Lanes::ZERO);
    bytemuck::cast_slice_mut(&mut section.packed)[..weights.len()].copy_from_slice(&weights);
    let mut steps = steps.into_iter();
    for (stage, widths) in section.stages.iter_mut().zip(widths.chunks(STAGE_DEPTH)) {
        stage.steps.extend(steps.by_ref().take(widths.iter().sum()));
    }
    section
}

fn add_meetings(section: &mut Section, prefix: u32, sequences: &[Sequence<'_>]) {
    let first = section.meetings.len();
    for sequence in sequences {
        let group = sequence.suffix / LANES as u32;
        let known = section.meetings[first..].iter().position(|&other| other == group);
        let place = known.map_or(section.meetings.len(), |place| first + place);
        if known.is_none() {
            section.meetings.push(group);
            section.weights.push(Lanes::ZERO);
        }
        section.weights[place].0[sequence.suffix as usize % LANES] += sequence.weight;
    }
    if !sequences.is_empty() {
        section.ends.push((prefix, (section.meetings.len() - first) as u32));
    }
}
