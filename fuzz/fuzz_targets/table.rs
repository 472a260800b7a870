//! The input is a line of data options, then a table.

#![no_main]

use clap::Parser;
use hmm_cli::priors::{Form, Priors};
use hmm_cli::table::{DataOptions, read_bytes, read_bytes_like};
use hmm_core::ChainPrior;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Arguments {
    #[command(flatten)]
    options: DataOptions,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let (line, table) = (String::from_utf8_lossy(&input[..end]), &input[end + 1..]);
    let Ok(Arguments { options }) = Arguments::try_parse_from(line.split_whitespace()) else {
        return;
    };
    let Ok(data) = read_bytes(table, &options) else { return };
    data.describe();
    data.cite(data.panel.steps() - 1);
    data.time(0, data.panel.span(0).len() + 100_000);
    if data.panel.steps() > 10_000 {
        return;
    }
    if let Ok(priors) = Priors::resolve(ChainPrior::default(), &[], Form::Plain, &data) {
        priors.model(&data.schema).expect("default priors are valid");
    }
    let again = read_bytes_like(table, &options, &data.schema).expect("fitted data can be scored");
    assert_eq!(format!("{:?}", again.panel), format!("{:?}", data.panel));
});
