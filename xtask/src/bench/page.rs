//! The generated parts of `docs/performance.md`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use hmm_core::VectorLevel;

use super::Bench;
use crate::markdown::heading;
use crate::{Result, in_workspace};

/// One part's tables. Each line is also printed as it comes.
#[derive(Default)]
pub struct Section {
    text: String,
    goals: usize,
    shortfalls: usize,
    disagreements: usize,
    pub versions: BTreeSet<String>,
}

impl Section {
    pub fn line(&mut self, line: &str) {
        println!("{line}");
        self.text.extend([line, "\n"]);
    }

    /// Starts a table whose column names are parted by ` | `.
    pub fn table(&mut self, caption: &str, names: &str) {
        self.line(&format!("\n{caption}\n{}", heading(names)));
    }

    pub fn row(&mut self, cells: &[&str]) {
        self.line(&format!("| {} |", cells.join(" | ")));
    }

    /// Counts a goal, and marks its cell with `fault` if it is missed.
    pub fn judge(&mut self, cell: String, is_met: bool, fault: &str) -> String {
        self.goals += 1;
        self.shortfalls += usize::from(!is_met);
        if is_met { cell } else { format!("**{cell}, {fault}**") }
    }

    /// The cell for how many times faster we are than a peer.
    pub fn lead(&mut self, ratio: f64, goal: f64) -> String {
        self.judge(times(ratio), ratio >= goal, if ratio < 1.0 { "we lose" } else { "short" })
    }

    /// Marks the cell of a comparison with a peer if it failed, which also fails the run.
    pub fn agreement(&mut self, cell: String, agrees: bool) -> String {
        self.disagreements += usize::from(!agrees);
        if agrees { cell } else { format!("**{cell}, disagrees**") }
    }

    /// The cell for the relative gap between two log-likelihoods.
    pub fn likelihood_gap(&mut self, ours: f64, theirs: f64, allowed: f64) -> String {
        let gap = (theirs / ours - 1.0).abs();
        self.agreement(format!("{gap:.0e}"), gap <= allowed)
    }

    /// Replaces what stands between the page's two marks for `name`.
    pub fn publish(&self, bench: &Bench, name: &str) -> Result<()> {
        let Self { text, goals, shortfalls, disagreements, .. } = self;
        let verdict = match shortfalls {
            0 => format!("All {goals} figures with a goal meet it."),
            _ => {
                format!("**{shortfalls} of {goals} figures with a goal miss it**, and are in bold.")
            }
        };
        let body = format!("\n{verdict}\n{text}\n{}\n\n", self.setting(bench)?);
        let (page, trial) = ("docs/performance.md", "target/performance.md");
        let target = in_workspace(bench.by_size(trial, page));
        let source = if target.exists() { target.clone() } else { in_workspace(page) };
        fs::create_dir_all(in_workspace("target"))?;
        fs::write(target, splice(&fs::read_to_string(source)?, name, &body)?)?;
        match disagreements {
            0 => Ok(()),
            _ => Err(format!("{disagreements} comparisons with peers disagree").into()),
        }
    }

    /// The hardware, the versions and the seed.
    fn setting(&self, bench: &Bench) -> Result<String> {
        let processors = fs::read_to_string("/proc/cpuinfo")?;
        let name =
            |line: &'_ str| Some(line.strip_prefix("model name")?.split_once(": ")?.1.into());
        let processor: String = processors.lines().find_map(name).unwrap_or("A processor".into());
        let rustc = String::from_utf8(Command::new("rustc").arg("-V").output()?.stdout)?;
        let rustc = rustc.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let peers: String = self.versions.iter().map(|version| format!(", {version}")).collect();
        Ok(format!(
            "{processor} with {} and {} cores; hmm {}, {rustc}{peers}; `--seed {}`.",
            VectorLevel::best().name(),
            bench.cores.len(),
            env!("CARGO_PKG_VERSION"),
            bench.seed,
        ))
    }
}

fn splice(page: &str, name: &str, body: &str) -> Result<String> {
    let (open, close) = (format!("<!-- begin {name} -->"), format!("<!-- end {name} -->"));
    let (before, rest) = page.split_once(&open).ok_or(format!("the page lacks {open}"))?;
    let (_, after) = rest.split_once(&close).ok_or(format!("the page lacks {close}"))?;
    Ok(format!("{before}{open}\n{body}{close}{after}"))
}

/// Three significant digits, or all before the point.
pub fn figure(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()) as usize } else { 0 };
    format!("{value:.decimals$}")
}

pub fn times(ratio: f64) -> String {
    format!("{}×", figure(ratio))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_part_is_replaced_and_the_rest_kept() {
        let page = |first: &str| {
            format!("a\n<!-- begin x -->\n{first}<!-- end x -->\n<!-- begin y -->\nb<!-- end y -->")
        };
        assert_eq!(splice(&page("old"), "x", "new").unwrap(), page("new"));
        assert!(splice(&page("old"), "z", "new").is_err());
    }

    #[test]
    fn shortfalls_and_disagreements_are_marked() {
        let section = &mut Section::default();
        let cells = [12.0, 9.0, 0.5].map(|ratio| section.lead(ratio, 10.0));
        assert_eq!(cells, ["12.0×", "**9.00×, short**", "**0.500×, we lose**"]);
        for theirs in [-100.0, -101.0, f64::NAN] {
            section.likelihood_gap(-100.0, theirs, 1e-3);
        }
        assert_eq!((section.shortfalls, section.disagreements), (2, 2));
    }
}
