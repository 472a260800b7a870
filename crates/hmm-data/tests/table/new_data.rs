//! New data read for a fitted model, saved datasets, and arbitrary input.

use hmm_data::{ChannelSchema, Dataset, FamilyKind, Schema, TableError, read_like};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{LONG, cells, gives, options, read, refused, spelled, worded};
use crate::times::{SERIES, series};

fn like(file: &str, line: &str, schema: &Schema) -> Result<Dataset, TableError> {
    read_like(file.as_bytes(), &options(line), schema)
}

#[test]
fn saved_levels_and_step_apply() {
    let schema = read("id,t,y\na,2,no\na,4,yes\n", LONG).schema;
    assert_eq!(cells(&like("id,t,y\nb,0,YES\nb,4,yes\n", LONG, &schema).unwrap()), "1 _ 1");
    let message = worded(like("id,t,y\nb,0,yes\nb,2,maybe\n", LONG, &schema).unwrap_err());
    assert!(message.contains("line 3") && message.contains("\"maybe\""), "{message}");
}

/// The cells of a series at the `new` times, read for a run on the `fitted` ones.
fn at_times(fitted: &str, new: &str, line: &str) -> Result<String, String> {
    let schema = read(series(fitted), SERIES).schema;
    let data = like(&series(new), &format!("{SERIES} {line}"), &schema);
    data.map(|data| cells(&data)).map_err(|error| error.to_string())
}

#[test]
fn times_of_another_kind_than_the_runs_need_a_step() {
    let (daily, monthly) = ("2024-01-01,2024-01-02", "2024-01-01,2024-02-01,2024-03-01");
    let not_numbers = "were numbers with a step of 1, but these are dates";
    for (fitted, new, cause, step) in [
        ("1,2", monthly, not_numbers, "month"),
        ("1,2", "202411,202412,202501", not_numbers, "month"),
        ("1,2", "20240101,20240201,20240301", not_numbers, "month"),
        ("wave1,wave2", "2024Q1,2024Q2,2024Q3", not_numbers, "quarter"),
        ("1,2", "10:00,10:15,10:30", not_numbers, "15min"),
        (monthly, "1,2,3", "were dates with a step of 1 month, but these are numbers", "1"),
        (daily, "1,2,3", "were dates with a step of 1 day, but these are numbers", "1"),
        (daily, monthly, "had a step of 1 day, but these have a step of 1 month", "month"),
    ] {
        let message = at_times(fitted, new, "").unwrap_err();
        assert!(message.contains(cause), "{new}: {message}");
        for step in [step, "row"] {
            assert_eq!(at_times(fitted, new, &format!("--step {step}")).unwrap(), "1 1 1");
        }
    }
    let schema = read("y1,y2\n0,1\n", "--wide y1..y2").schema;
    let wide = like("2024-01,2024-02\n0,1\n", "--wide 2024-01..2024-02", &schema);
    assert!(wide.unwrap_err().to_string().contains(not_numbers));
}

#[test]
fn times_of_the_runs_kind_take_its_step() {
    for (fitted, new, line, expected) in [
        ("1,2", "wave1,wave3", "", "1 _ 1"),
        ("1,2", "200101,200102,200104", "", "1 1 _ 1"),
        ("1,2", "20240101,20240103", "--date-format number", "1 _ 1"),
        ("0.1,0.2", "2000.1,2000.3", "", "1 _ 1"),
        ("2024-01,2024-02", "2024Q1,2024Q2", "", "1 _ _ 1"),
        ("2024-01-01,2024-01-29", "2023-02-01,2023-03-01", "", "1 1"),
    ] {
        assert_eq!(at_times(fitted, new, line).as_deref(), Ok(expected), "{new}");
    }
}

#[test]
fn a_model_picks_its_columns_by_name() {
    let rt = ChannelSchema::new("rt", FamilyKind::GAUSSIAN);
    let schema = Schema::new(vec![rt, ChannelSchema::new("ok", FamilyKind::BERNOULLI)]);
    let file = "id,time,state,ok,rt\n1,1,2,0,5\n1,2,2,1,5\n2,1,1,1,5\n";
    for line in ["", "--id id --time time", "--id id --value ok --value rt"] {
        let data = like(file, line, &schema).unwrap();
        assert_eq!(cells(&data), "5 5 | 5");
        assert_eq!(data.panel.channels()[1].values(), [0.0, 1.0, 1.0]);
    }
    assert!(worded(like("rt,x\n1,1\n", "", &schema).unwrap_err()).contains("\"ok\""));
    assert!(matches!(like(file, "--value rt", &schema), Err(TableError::Usage(_))));
}

#[test]
fn a_model_of_one_channel_takes_any_layout() {
    let hits = ChannelSchema { trials: Some(4), ..ChannelSchema::new("y", FamilyKind::BINOMIAL) };
    let schema = Schema::new(vec![hits]);
    for (file, line) in [
        ("3,0\n", ""),
        ("x\n3\n0\n", ""),
        ("a,b\n3,0\n", "--wide a..b"),
        ("t,x\n1,3\n2,0\n", "--value x"),
    ] {
        let data = like(file, line, &schema).unwrap();
        assert_eq!((&*cells(&data), &data.schema.channels), ("3 0", &schema.channels));
        assert_eq!(data.panel.channels()[0].all().trials, [4.0, 4.0]);
    }
}

#[test]
fn a_label_or_title_spelled_like_the_channel_is_no_header() {
    for file in [
        "growth,growth\nvalue,growth\ngrowth,value\n",
        "value,growth\ngrowth,value\n",
        "Value\n0,1,1\n1,0,0\n",
    ] {
        let data = read(file, "");
        assert_eq!(cells(&like(file, "", &data.schema).unwrap()), cells(&data));
    }
    let schema = read("y\nn\ny\n", "--value y").schema;
    assert_eq!(cells(&like("t,y\n1,y\n2,n\n", "", &schema).unwrap()), "1 0");
}

#[test]
fn one_of_several_channels_may_be_all_missing_in_new_data() {
    let schema = read("a,b\n0.5,x\n1.5,y\n", "--value a --value b").schema;
    assert_eq!(cells(&like("a,b\n2.5,NA\n", "", &schema).unwrap()), "2.5");
}

#[test]
fn levels_apply_only_to_the_channels_that_have_them() {
    let file = "c,d\nhi,yes\nlo,no\n";
    let channels = read(file, "--value c --value d --levels lo,mid,hi").schema.channels;
    assert_eq!(channels[0].levels, ["lo", "mid", "hi"]);
    assert_eq!(channels[1].levels, ["no", "yes"]);
    assert!(hmm_data::read(file.as_bytes(), &options("--value c --value d --levels p,q")).is_err());
}

#[test]
fn restated_columns_keep_the_models_own_families() {
    let saved = options("--family poisson --value a --value b:gaussian");
    assert_eq!(options("--value a --value b").or_saved(&saved).family, None);
}

#[test]
fn saved_options_are_the_default() {
    let saved = options(&format!("{LONG} --missing -99"));
    assert_eq!(options("").or_saved(&saved), saved);
    assert_eq!(
        options("--value z").or_saved(&saved),
        options("--id id --time t --value z --missing -99")
    );
    assert_eq!(options("--wide a..b").or_saved(&saved), options("--wide a..b --missing -99"));
}

#[test]
fn options_survive_their_own_arguments() {
    let given =
        options(&format!("{LONG} --value z:poisson --step 2 --levels a,b --missing -9 --as-is"));
    assert_eq!(options(&spelled(&given.named_options())), given);
    gives("a:b\n1\n", "--value a:b", "1");
    refused("a,b\n1,0\n", "--value a --wide a..b", &["not both"]);
}

#[test]
fn a_dataset_survives_saving() {
    let data = read("id,t,y\nb,2024-01-01,no\nb,2024-02-01,yes\nb,2024-04-01,NA\n", LONG);
    let saved = postcard::to_vec(&(&data, options(LONG))).unwrap();
    let (back, line): (Dataset, _) = postcard::from_bytes(&saved).unwrap();
    assert_eq!(options(LONG), line);
    assert_eq!((cells(&back), back.describe()), (cells(&data), data.describe()));
    assert_eq!(back.cite(2), "a skipped time (id \"b\", time 2024-03-01)");
}

#[test]
fn a_missing_file_is_named() {
    let error = hmm_data::read("no-such-file.csv", &options("")).unwrap_err();
    assert!(matches!(error, TableError::Io { .. }) && error.to_string().contains("no-such-file"));
}

const CELLS: &str = "0|1|2|3|-99|1\\.5|1,5|1e308|-1e308|1e-320||NA|a|é|w1|\"|\r|\n|\t|;|\u{feff}\
                     |2024-01-31|2024-02-29|20240101|10:00|Total";
const LINES: [&str; 9] = [
    "",
    LONG,
    "--time t --value y --step month",
    "--time t --value y --step 1e-300 --family gaussian",
    "--time t --value y --date-format %Y",
    "--value y --trials t --weight id",
    "--wide id..y --family categorical",
    "--no-header --family gaussian",
    "--header --decimal comma",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_file_is_read_whole_or_refused(
        header in "(id,t,y\n)?",
        rows in prop::collection::vec(prop::collection::vec(CELLS, 1..5), 0..5),
        line in prop::sample::select(&LINES[..]),
    ) {
        let file = header + &rows.iter().map(|row| row.join(",")).collect::<Vec<_>>().join("\n");
        if let Ok(data) = hmm_data::read(file.as_bytes(), &options(line)) {
            prop_assert!(data.counts().observations > 0, "{}", data.describe());
            prop_assert!(data.cite(data.panel.steps() - 1).starts_with("line "));
            prop_assert_ne!(data.time(0, 0), data.time(0, 100_000));
        }
    }
}

#[test]
fn saving_keeps_every_value_trial_and_weight() {
    for (values, line) in [
        (["0", "254", "NA"], "--value y:poisson"),
        (["0", "255", "NA"], "--value y:poisson"),
        (["1", "2.5", "-1"], "--value y:gaussian"),
        (["1", "2", "3"], "--value y:binomial --trials n"),
    ] {
        let [a, b, c] = values;
        let file = format!("id,w,y,n\na,2,{a},4\na,2,{b},300\nb,0,{c},7\n");
        let data = read(file, &format!("--id id --weight w {line}"));
        let back: Dataset = postcard::from_bytes(&postcard::to_vec(&data).unwrap()).unwrap();
        assert_eq!(format!("{back:?}"), format!("{data:?}"));
    }
}
