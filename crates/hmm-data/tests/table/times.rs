//! Ids, times, steps and their limits.

use crate::support::{LONG, cells, gives, read, refused};

pub const SERIES: &str = "--time t --value y";

/// A series of ones at these times.
pub fn series(times: &str) -> String {
    times.split(',').fold("t,y\n".into(), |file, time| file + time + ",1\n")
}

/// Checks the cells, and the times of all steps and of the one after the last.
#[track_caller]
fn grid(times: &str, line: &str, expected_cells: &str, expected_times: &str) {
    let data = read(series(times), &format!("{SERIES} {line}"));
    let times: Vec<String> = (0..=data.panel.steps()).map(|at| data.time(0, at)).collect();
    assert_eq!((&*cells(&data), &*times.join(",")), (expected_cells, expected_times));
}

#[test]
fn rows_are_sorted_by_id_and_time() {
    let file = "id,t,y\n10,10,0.5\n9,9,1.5\n10,9,2.5\n9.0,10,3.5\n";
    gives(file, LONG, "1.5 3.5 | 2.5 0.5");
    gives(file, "--id id --value y", "1.5 3.5 | 0.5 2.5");
    assert_eq!(read(file, LONG).cite(2), "line 4 (id \"10\", time 9)");
}

#[test]
fn ids_that_differ_only_in_spelling_are_asked_about() {
    for (one, other) in [("Ann", "ann"), ("1.1", "1.10"), ("7", "07")] {
        let file = format!("id,t,y\n{one},1,0\n{other},2,0\n");
        refused(&file, LONG, &["line 2", "line 3", "--as-is"]);
        gives(&file, &format!("{LONG} --as-is"), "0 | 0");
    }
    gives("id,t,y\n90071992547409921,1,0\n90071992547409922,1,1\n", LONG, "0 | 1");
}

#[test]
fn rows_of_unknown_id_are_not_one_sequence() {
    let file = "id,t,y\nZA,1,0\nNA,1,1\nNA,2,0\n";
    refused(file, LONG, &["line 3", "\"NA\"", "--as-is"]);
    gives(file, &format!("{LONG} --as-is"), "1 0 | 0");
}

#[test]
fn a_repeated_time_names_both_lines() {
    refused("id,t,y\na,1,0\nb,1,0\na,1.0,1\n", LONG, &["line 2", "line 4"]);
    refused(series("1,2,1"), SERIES, &["line 2", "line 4", "--id"]);
}

#[test]
fn the_step_is_the_commonest_gap() {
    grid("2,4,6,10", "", "1 1 1 _ 1", "2,4,6,8,10,12");
    grid("0.1,0.2,0.3,0.5", "", "1 1 1 _ 1", "0.1,0.2,0.3,0.4,0.5,0.6");
    grid("wave9,wave10,wave12", "", "1 1 _ 1", "wave9,wave10,wave11,wave12,wave13");
    grid("23:00,23:15,23:45", "", "1 1 _ 1", "23:00,23:15,23:30,23:45,00:00");
}

#[test]
fn calendar_units_come_first() {
    let ends = "2024-01-31,2024-02-29,2024-03-31,2024-04-30,2024-05-31";
    grid("2024-01-31,2024-02-29,2024-04-30", "", "1 1 _ 1", ends);
    grid("2019-07-01,2020-07-01", "", "1 1", "2019-07-01,2020-07-01,2021-07-01");
    grid("202311,202312,202402", "", "1 1 _ 1", "202311,202312,202401,202402,202403");
    grid("20240131,20240201", "", "1 1", "20240131,20240201,20240202");
    grid("2023-12,2024-01", "", "1 1", "2023-12,2024-01,2024-02");
}

#[test]
fn quarters_and_weeks_run_on_across_years() {
    for form in ["YQ#", "Yq#", "Y-Q#", "Y Q#", "Q# Y", "Y#", "Y.#"] {
        let write = |(year, quarter)| form.replace('Y', year).replace('#', quarter);
        let all =
            [("2023", "3"), ("2023", "4"), ("2024", "1"), ("2024", "2"), ("2024", "3")].map(write);
        grid(&[0, 1, 3].map(|at| all[at].as_str()).join(","), "", "1 1 _ 1", &all.join(","));
    }
    let weeks = "2020-W52,2020-W53,2021-W01,2021-W02,2021-W03";
    grid("2020-W52,2020-W53,2021-W02", "", "1 1 _ 1", weeks);
    grid("202351,202352,202401", "", "1 1 1", "202351,202352,202401,202402");
    refused(series("2024Q4,2024Q5"), SERIES, &["line 3", "2024Q5"]);
}

#[test]
fn a_numeric_step_keeps_numbers_from_being_periods() {
    grid("200001,200002,200004", "--step 1", "1 1 _ 1", "200001,200002,200003,200004,200005");
    gives(series("2000.1,2000.2,2000.4"), &format!("{SERIES} --step 0.1"), "1 1 _ 1");
}

#[test]
fn weekends_are_no_gap_in_weekday_data() {
    let all = "2024-01-04,2024-01-05,2024-01-08,2024-01-09,2024-01-10,2024-01-11";
    grid("2024-01-04,2024-01-05,2024-01-08,2024-01-10", "", "1 1 1 _ 1", all);
    gives(series("2024-01-04,2024-01-05,2024-01-08"), &format!("{SERIES} --step 1"), "1 1 _ _ 1");
}

#[test]
fn offsets_from_utc_count() {
    let times = "2024-03-31T00:00:00+01:00,2024-03-31T01:00:00+01:00,2024-03-31T03:00:00+02:00";
    gives(series(times), SERIES, "1 1 1");
}

#[test]
fn times_off_the_grid_need_a_step() {
    refused(series("1,3,5,6"), SERIES, &["line 4", "line 5", "--step"]);
    grid("1,3,5,6", "--step 1", "1 _ 1 _ 1 1", "1,2,3,4,5,6,7");
    grid("1,3,6", "--step row", "1 1 1", "1,3,6,");
    gives(series("2024-01-02,2024-02-01,2024-04-03"), &format!("{SERIES} --step month"), "1 1 _ 1");
    gives(series("10:00,10:30"), &format!("{SERIES} --step 15min"), "1 _ 1");
}

#[test]
fn a_time_that_no_step_tells_is_empty() {
    let named = read("first,then,last\n0,1,1\n", "--wide first..last");
    assert_eq!([named.time(0, 2), named.time(0, 3)], ["last", ""]);
    assert_eq!(read(series("5.85"), SERIES).time(0, 1), "");
    assert_eq!(read("0,1,1\n1,0,0\n", "").time(0, 3), "4");
}

#[test]
fn a_sequence_starts_at_its_own_first_row() {
    let data = read("id,t,y\na,1,0\na,2,1\na,4,1\nb,3,NA\nb,4,0\nc,9,1\n", LONG);
    assert_eq!(cells(&data), "0 1 _ 1 | _ 0 | 1");
    assert_eq!((data.inserted, data.line(2), data.line(3)), (1, None, Some(4)));
    assert_eq!([data.time(0, 5), data.time(1, 0), data.time(2, 1)], ["6", "3", "10"]);
    assert_eq!(
        data.describe(),
        "Long layout (one observation a row): 3 sequences of length 1 to 4; 5 observations, \
         2 missing cells.\nTime step: 1; 1 missing step inserted for skipped times.\n\
         Channel \"y\": bernoulli, coded 0 and 1."
    );
}

#[test]
fn day_and_month_are_never_guessed() {
    refused(series("01/02/2024,01/03/2024"), SERIES, &["line 2", "--date-format"]);
    let months = "01/02/2024,01/03/2024,01/04/2024";
    grid("01/02/2024,01/03/2024", "--date-format %d/%m/%Y", "1 1", months);
    grid("12/02/2024,13/02/2024", "", "1 1", "12/02/2024,13/02/2024,14/02/2024");
    refused(series("31/12/68,31/12/69"), SERIES, &["line 2", "--date-format"]);
    refused(series("1,soon"), SERIES, &["line 3", "\"soon\""]);
}

#[test]
fn gaps_and_steps_are_limited() {
    refused(series("1,2,1e12"), SERIES, &["line 4", "limit of 1000000"]);
    refused(series("0,1,1000002"), SERIES, &["limit of 1000000"]);
    assert_eq!(read(series("0,1,1000001"), SERIES).panel.steps(), 1_000_002);
    let times: Vec<String> = (0..=500).map(|index| format!("{index}e6")).collect();
    refused(series(&times.join(",")), &format!("{SERIES} --step 1"), &["500000000"]);
}
