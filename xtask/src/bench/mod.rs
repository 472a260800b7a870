//! Timings beside other tools. `docs/performance.md` gives the method and holds the results.

mod breadth;
mod choice;
mod clock;
mod commands;
mod draws;
mod files;
mod kernels;
mod library;
mod limits;
mod page;
mod peers;
mod program;
mod workloads;

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use core_affinity::CoreId;

use self::page::Section;
use self::peers::Peers;
use crate::{Result, in_workspace};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    /// Only install the peers and compile the Stan model
    StanBuild,
    /// Sampled paths, their counts and the log-likelihood, against dynamax and hmmlearn
    Kernels,
    /// Effective draws a second, against NumPyro, nutpie and Stan
    Draws,
    /// Choosing K, against hmmlearn's BIC search
    Choice,
    /// Every entry point and command over many kinds of data, without peers
    Breadth,
}

#[derive(clap::Args)]
pub struct Options {
    /// Where the peers are, or are to be installed. Without it, target/peers.
    #[arg(long, value_name = "DIR")]
    peers: Option<PathBuf>,
    /// Run this part alone, and keep the other tables. Repeatable.
    #[arg(long, value_name = "PART")]
    only: Vec<Part>,
    /// Without it, a fresh seed is drawn and recorded.
    #[arg(long)]
    seed: Option<u32>,
    /// Try everything at a tiny size, and write target/performance.md in place of the page.
    #[arg(long)]
    quick: bool,
}

/// What every part is given.
struct Bench {
    seed: u32,
    quick: bool,
    peers: Peers,
    /// The cores that may be used. All work but the test of threads is on the last.
    cores: Vec<CoreId>,
}

impl Bench {
    fn by_size<T>(&self, quick: T, full: T) -> T {
        if self.quick { quick } else { full }
    }

    /// Runs one part, and puts its tables on the page even if a peer disagrees.
    fn run(&self, part: Part) -> Result<()> {
        let section = &mut Section::default();
        match part {
            Part::StanBuild => return self.peers.build_stan(),
            Part::Kernels => kernels::run(self, section),
            Part::Draws => draws::run(self, section),
            Part::Choice => choice::run(self, section),
            Part::Breadth => breadth::run(self, section),
        }?;
        section.publish(self, &format!("{part:?}").to_lowercase())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let bench = Bench {
        seed: options.seed.unwrap_or_else(|| RandomState::new().hash_one(()) as u32),
        quick: options.quick,
        peers: Peers::at(&options.peers.clone().unwrap_or_else(|| in_workspace("target/peers")))?,
        cores: core_affinity::get_core_ids().unwrap_or_default(),
    };
    println!("Seed {}.", bench.seed);
    let runs_command = |part: &Part| !matches!(part, Part::StanBuild | Part::Kernels);
    if options.only.is_empty() || options.only.iter().any(runs_command) {
        program::build()?;
    }
    // Child processes inherit the core.
    if !bench.cores.last().is_some_and(|&core| core_affinity::set_for_current(core)) {
        return Err("cannot pin this process to one core".into());
    }
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;

    let mut failures = Vec::new();
    let is_wanted = |part: &&Part| options.only.is_empty() || options.only.contains(part);
    for &part in Part::value_variants().iter().filter(is_wanted) {
        println!("\n## {part:?}");
        let start = Instant::now();
        failures.extend(bench.run(part).err().map(|cause| format!("{part:?}: {cause}")));
        println!("\n{part:?} took {:.0} s.", start.elapsed().as_secs_f64());
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}
