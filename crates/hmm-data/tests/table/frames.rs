//! Typed columns go through the rules of a file.

use hmm_data::{Column, Frame, Message, Remedy, TableError, read_like};

use crate::support::{LONG, cells, options, read, worded};

const DAY: i64 = 86_400_000_000;
/// 2024-01-01.
const NEW_YEAR: i64 = 19_723 * DAY;
const NAN: f64 = f64::NAN;

fn frame<'a, const N: usize>(columns: [(&str, Column<'a>); N]) -> Frame<'a> {
    Frame::new(columns).unwrap()
}

#[track_caller]
fn assert_same(frame: &Frame, file: &str, line: &str) {
    let (typed, text) = (hmm_data::read(frame, &options(line)).unwrap(), read(file, line));
    assert_eq!(format!("{:?}", typed.panel), format!("{:?}", text.panel));
    assert_eq!((&typed.schema, typed.describe()), (&text.schema, text.describe()));
    for (sequence, (span, _)) in text.panel.spans().enumerate() {
        assert_eq!(typed.id(sequence), text.id(sequence));
        for position in 0..=span.len() {
            assert_eq!(typed.time(sequence, position), text.time(sequence, position));
        }
    }
}

fn refusal(frame: &Frame, line: &str) -> String {
    worded(hmm_data::read(frame, &options(line)).unwrap_err())
}

#[test]
fn a_long_frame_of_every_type_is_sorted_filled_and_coded_as_its_file_is() {
    let borrowed = [0.5, NAN, -99.0, 2.25, -0.0];
    let table = frame([
        ("id", Column::integers(vec![10, 10, 9, 10, 9])),
        ("t", Column::times([3, 0, 1, 1, 0].map(|day| NEW_YEAR + day * DAY).to_vec())),
        ("y", Column::numbers(&borrowed)),
        ("b", Column::booleans(vec![true, false, true, true, false])),
        ("c", Column::categories(vec![0, 1, -1, 2, 0], ["z", "a", "m"])),
        ("s", Column::text(["no", " yes ", "NA", "Yes", "yes"])),
        (
            "k",
            Column::integers(vec![1, 2, 7, 0, 3])
                .with_missing(vec![false, false, true, false, false]),
        ),
        ("n", Column::integers(vec![4, 4, 5, 6, 3])),
        ("w", Column::numbers(vec![2.0, 2.0, 1.0, 2.0, 1.0])),
    ]);
    let file = "id,t,y,b,c,s,k,n,w\n10,2024-01-04,0.5,true,z,no,1,4,2\n10,2024-01-01,,false,a, yes ,2,4,2\n\
                9,2024-01-02,-99,true,,NA,,5,1\n10,2024-01-02,2.25,true,m,Yes,0,6,2\n\
                9,2024-01-01,-0,false,z,yes,3,3,1\n";
    let rest =
        "--value b --value c --value s --value k:binomial --trials n --weight w --missing -99";
    assert_same(&table, file, &format!("{LONG} {rest}"));
    let data = hmm_data::read(&table, &options(&format!("{LONG} --missing -99"))).unwrap();
    assert_eq!(cells(&data), "0 _ | _ 2.25 _ 0.5");
    assert_eq!(data.cite(5), "row 1 (id \"10\", time 2024-01-04)");
}

#[test]
fn times_of_any_type_step_as_those_of_a_file() {
    let hours = [1, 2, 4].map(|hour| NEW_YEAR + hour * DAY / 24).to_vec();
    for (column, [first, second, third]) in [
        (Column::numbers(vec![0.5, 1.0, 2.0]), ["0.5", "1", "2"]),
        (Column::integers(vec![202_311, 202_312, 202_402]), ["202311", "202312", "202402"]),
        (Column::text(["w1", "w2", "w4"]), ["w1", "w2", "w4"]),
        (
            Column::times(hours),
            ["2024-01-01 01:00:00", "2024-01-01 02:00:00", "2024-01-01 04:00:00"],
        ),
    ] {
        let table = frame([("t", column), ("y", Column::integers(vec![0, 1, 1]))]);
        assert_same(
            &table,
            &format!("t,y\n{first},0\n{second},1\n{third},1\n"),
            "--time t --value y",
        );
    }
}

#[test]
fn a_wide_frame_skips_steps_and_drops_padding_as_its_file_does() {
    let table = frame([
        ("who", Column::text(["a", "b"])),
        ("2001", Column::numbers(vec![0.0, NAN])),
        ("2002", Column::integers(vec![1, 1])),
        ("2004", Column::numbers(vec![1.0, NAN])),
        ("n", Column::integers(vec![3, 1])),
    ]);
    let file = "who,2001,2002,2004,n\na,0,1,1,3\nb,,1,,1\n";
    assert_same(&table, file, "--wide 2001..2004 --id who --weight n");
}

#[test]
fn a_model_picks_its_columns_from_a_frame() {
    let schema = read("id,time,y\na,1,no\na,2,yes\n", "--id id --time time --value y").schema;
    let table = frame([
        ("y", Column::text(["yes", "yes"])),
        ("time", Column::integers(vec![3, 1])),
        ("id", Column::text(["b", "b"])),
    ]);
    assert_eq!(cells(&read_like(&table, &options(""), &schema).unwrap()), "1 _ 1");
}

#[test]
fn faults_name_the_row() {
    let table = frame([
        ("t", Column::integers(vec![1, 2, 2])),
        ("gap", Column::times(vec![0, 0, DAY]).with_missing(vec![false, true, false])),
        ("y", Column::numbers(vec![0.5, 1.0, -2.0])),
        ("far", Column::numbers(vec![0.5, f64::INFINITY, 2.0])),
    ]);
    for (line, start) in [
        ("--value y:gamma", "row 3: column \"y\" has -2, but a gamma value"),
        ("--value far", "row 2: column \"far\" has \"inf\", which is not a number"),
        ("--value y --time t", "row 2 and row 3 have the same time"),
        ("--value y --time gap", "row 2: the time is empty"),
        ("--value y --id gap", "row 2: the id is empty"),
        ("--value y --weight t", "row 1 and row 2 give one sequence the weights 1 and 2"),
        ("--value z", "there is no column \"z\"; the columns are \"t\""),
    ] {
        let message = refusal(&table, line);
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn columns_that_make_no_table_are_refused() {
    for (column, cause) in [
        (Column::numbers(vec![1.0]), "has 1 cells, but the first has 2"),
        (Column::numbers(vec![1.0, 2.0]).with_missing(vec![true]), "has 1 cells"),
        (Column::categories(vec![0, 1], ["a"]), "row 2: column \"b\" has a code with no label"),
        (Column::times(vec![0, i64::MIN]), "row 2: column \"b\" has a time outside"),
    ] {
        let error = Frame::new([("a", Column::integers(vec![1, 2])), ("b", column)]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(Frame::new([("a", Column::numbers(Vec::new()))]).is_err());
}

#[test]
fn remedies_are_data_and_the_users_text_is_never_one() {
    let table = frame([("`a\"` --b", Column::numbers(vec![0.5, 1.5, -999.0]))]);
    let Err(TableError::Data(message)) = hmm_data::read(&table, &options("")) else { panic!() };
    let expected = [Remedy::set("missing", Some("-999")), Remedy::set("family", Some("gaussian"))];
    assert!(message.remedies().eq(&expected), "{message:?}");
    assert_eq!(Message::marked("use `step row` or `id`").to_string(), "use `step=row` or `id`");
}
