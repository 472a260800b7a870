//! The `hmm` binary.

fn main() -> std::process::ExitCode {
    hmm_cli::main()
}
