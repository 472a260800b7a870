//! `hmm completions`.

use hmm_api::Failure;

use crate::terminal::Out;

/// Print a script that completes hmm's commands and options in a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  source <(hmm completions bash)")]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self, mut command: clap::Command, out: &mut Out) -> Result<(), Failure> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "hmm", &mut script);
        Ok(out.write_all(&script)?)
    }
}
