use hmm_data::{Column, Dataset, Frame, Outlook, Table, TableError, Wanted, read_like, read_with};

use crate::support::{LONG, options, worded};

/// `names` has covariates, and baselines as `COL=LEVEL`.
fn read<'a>(table: impl Into<Table<'a>>, line: &str, names: &str) -> Result<Dataset, TableError> {
    let mut wanted = Wanted::default();
    for name in names.split_whitespace() {
        match name.split_once('=') {
            Some((column, level)) => wanted.baselines.push((column.into(), level.into())),
            None => wanted.covariates.push(name.into()),
        }
    }
    read_with(table, &options(line), &wanted)
}

/// Each of the panel's covariates, with its name.
fn shown(data: &Dataset) -> Vec<String> {
    let named = data.schema.covariate_names().into_iter().zip(data.panel.covariates());
    named.map(|(name, values)| format!("{name} {values:?}").replace(".0", "")).collect()
}

const VISITS: &[u8] =
    b"id,t,y,dose,arm\nb,1,0,10,new\na,4,1,3,Old\na,1,0,1,old\na,2,1,-2,old\nb,2,1,,new\n";

#[test]
fn columns_are_sorted_and_carried_over_gaps_while_time_goes_on() {
    let data = read(VISITS, LONG, "dose dose^2 arm trend cycle:4 cycle:dose:4").unwrap();
    assert_eq!(
        shown(&data),
        [
            "dose [1, -2, -2, 3, 10, NaN]",
            "dose^2 [1, 16, 16, 1, 64, NaN]",
            "arm_old [1, 1, 1, 1, 0, 0]",
            "trend [1, 2, 3, 4, 1, 2]",
            "cycle:4_sin [1, 0, -1, 0, 1, 0]",
            "cycle:4_cos [0, -1, 0, 1, 0, -1]",
            "cycle:dose:4_sin [1, 0, 0, -1, 0, NaN]",
            "cycle:dose:4_cos [0, -1, -1, 0, -1, NaN]",
        ]
    );
    let description = data.describe();
    assert!(description.contains(r#""old" against the baseline "new""#), "{description}");
    assert!(description.contains("keep the last row's value"), "{description}");
    let saved: Dataset = postcard::from_bytes(&postcard::to_vec(&data).unwrap()).unwrap();
    assert_eq!(shown(&saved), shown(&data));
}

#[test]
fn a_baseline_picks_the_level_and_makes_numbers_labels() {
    let table = b"y,arm,site\n0,new,1\n1,old,2\n1,old,3\n";
    let data = read(table, "--value y", "arm site arm=OLD site=2").unwrap();
    assert_eq!(shown(&data), ["arm_new [1, 0, 0]", "site_1 [1, 0, 0]", "site_3 [0, 0, 1]"]);
}

#[test]
fn a_real_column_wins_over_a_formula() {
    let data = read(b"y,trend,x,x^2\n0,5,2,1\n1,3,3,0\n", "--value y", "trend x^2").unwrap();
    assert_eq!(shown(&data), ["trend [5, 3]", "x^2 [1, 0]"]);
}

#[test]
fn durations_follow_the_calendar() {
    let table = b"t,y\n1970-01-03 00:00,0\n1970-01-03 06:00,1\n1970-01-03 18:00,1\n";
    let data = read(table, "--value y --time t", "cycle:24h trend").unwrap();
    let expected = [
        "cycle:24h_sin [0, 1, 0, -1]",
        "cycle:24h_cos [1, 0, -1, 0]",
        "trend [2, 2.25, 2.5, 2.75]",
    ];
    assert_eq!(shown(&data), expected);
}

#[test]
fn a_wide_row_and_a_frame_give_their_covariates() {
    let wide = read(b"age,y1,y2,y4\n30,0,1,1\n41,1,0,\n", "--wide y1..y4", "age trend").unwrap();
    assert_eq!(shown(&wide), ["age [30, 30, 30, 30, 41, 41]", "trend [1, 2, 3, 4, 1, 2]"]);
    let frame = Frame::new([
        ("y", Column::integers(vec![0, 1, 1])),
        ("ill", Column::booleans(vec![true, false, true])),
        ("x", Column::numbers(vec![0.5, f64::NAN, 2.0])),
    ]);
    let data = read(&frame.unwrap(), "--value y", "ill x").unwrap();
    assert_eq!(shown(&data), ["ill_true [1, 0, 1]", "x [0.5, NaN, 2]"]);
}

#[test]
fn new_data_keep_the_coding() {
    let schema = read(VISITS, LONG, "arm trend").unwrap().schema;
    let new = |table: &[u8], line| read_like(table, &options(line), &schema);
    let data = new(b"id,t,y,arm\nc,8,1,old\n", LONG).unwrap();
    assert_eq!(shown(&data), ["arm_old [1]", "trend [8]"]);
    let unseen = worded(new(b"id,t,y,arm\nc,8,1,old\nc,9,1,odd\n", LONG).unwrap_err());
    assert!(
        unseen.starts_with(r#"line 3: column "arm" has "odd", which is not among"#),
        "{unseen}"
    );
    let untimed = worded(new(b"y,arm\n1,old\n", "--value y").unwrap_err());
    assert!(untimed.contains("needs times that are numbers"), "{untimed}");
}

#[test]
fn bad_covariates_are_refused_by_cause() {
    for (cells, names, cause) in [
        (["1", "2", "n.a."], "x", r#"line 4: column "x" has "n.a.", which is not a number"#),
        (["a", "b", "3"], "x", r#"line 4: column "x" has 3 among text"#),
        (["a", "?", "a"], "x", "line 3: column \"x\" has \"?\"; if it means missing"),
        (["1", "2", "-99"], "x", "use --missing -99"),
        (["a", "a", "a"], "x", "it is constant"),
        (["a", "b", "a"], "x^2", "not a number"),
        (["a", "b", "a"], "x x=c", r#"--baseline "c" is not a level"#),
        (["a", "b", "a"], "trend x=a", "not among the covariates"),
        (["1", "2", "3"], "y", "holds observations"),
        (["1", "2", "3"], "z", "there is no column \"z\""),
        (["1", "2", "3"], "cycle:0", "must be a positive number"),
        (["1", "2", "3"], "cycle:7d", "needs times that are dates"),
    ] {
        let table = format!("y,x\n0,{}\n1,{}\n1,{}\n", cells[0], cells[1], cells[2]);
        let message = worded(read(table.as_bytes(), "--value y", names).unwrap_err());
        assert!(message.contains(cause), "{cause:?} is not in: {message}");
    }
}

#[test]
fn the_future_goes_by_id_and_in_order() {
    let data = read(VISITS, LONG, "arm dose trend").unwrap();
    let outlook = Outlook { steps: 2, columns: vec![1, 2], exposures: vec![1] };
    let future =
        |table: &str| data.future(&outlook, Some(Table::Csv(table.as_bytes())), &options(LONG));
    let by_id = future("id,dose\nb,3\na,1\na,2\nb,4\n").unwrap();
    assert_eq!(by_id.columns, [vec![], vec![1.0, 2.0, 3.0, 4.0], vec![5.0, 6.0, 3.0, 4.0]]);
    let for_all = future("dose\n1\n2\n3\n").unwrap();
    assert_eq!((&for_all.columns[1][..], for_all.notes.len()), (&[1.0, 2.0, 1.0, 2.0][..], 2));
    for (table, cause) in [
        ("id,dose\na,1\na,2\n", r#"no rows for id "b""#),
        ("id,dose\na,1\na,2\nb,1\n", "after 1 of 2 steps"),
        ("id,dose\na,1\na,2\nb,1\nb,1\nc,1\n", "line 6 (id \"c\", time 1) of the future"),
        (
            "id,dose\na,1\na,\nb,1\nb,1\n",
            "line 3 (id \"a\", time 2): the covariate \"dose\" is missing",
        ),
        ("who,dose\na,1\na,2\nb,1\nb,1\n", "but no ids"),
        ("dose\n1\n0\n", "must be above 0"),
        ("id,t,dose\na,4,1\na,5,1\nb,3,1\nb,4,1\n", r#"the next time of id "a" is "5""#),
    ] {
        let message = worded(future(table).unwrap_err());
        assert!(message.contains(cause), "{cause:?} is not in: {message}");
    }
}
