//! The input is a line of data options, then a table.

#![no_main]

use clap::Parser;
use hmm_api::hmm_data::{DataOptions, read, read_like};
use hmm_api::{Failure, ModelSpec};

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
    let Ok(data) = read(table, &options) else { return };
    data.describe();
    data.cite(data.panel.steps() - 1);
    data.time(0, data.panel.span(0).len() + 100_000);
    if data.panel.steps() > 10_000 {
        return;
    }
    let model = ModelSpec::default().model_for(&data);
    assert!(!matches!(model, Err(Failure::Model(_))), "default priors are valid");
    let again = read_like(table, &options, &data.schema).expect("fitted data can be scored");
    assert_eq!(format!("{:?}", again.panel), format!("{:?}", data.panel));
});
