//! Files as people save them, and the layouts they come in.

use crate::support::{LONG, gives, read, refused};

#[test]
fn every_way_of_saving_gives_the_clean_result() {
    let clean = "id,t,y\na,1,1.5\na,2,-2.25\nb,1,3\n";
    let semicolons = clean.replace(',', ";");
    for file in [
        clean.to_string(),
        semicolons.replace('.', ","),
        format!("sep=;\n{semicolons}"),
        clean.replace(',', "\t"),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', " ,  "),
        clean.replace(',', ",\t"),
        clean.replace('\n', ",\n"),
        clean.replace('\n', "\n\n,,\n"),
        clean.replace("id,t,y", "ID,T,Y"),
        clean.replace("a,1,1.5", "\"a\",\"1\", \"1.5\""),
        clean.replace('-', "\u{2212}"),
        clean.replace("b,1,3", "b,1.0,3e0"),
        format!("Trial 7, wave 2\n\n{clean}"),
        format!("```csv\n{clean}```\n"),
    ] {
        gives(&file, LONG, "1.5 -2.25 | 3");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    gives(utf16, LONG, "1.5 -2.25 | 3");
}

#[test]
fn other_encodings_must_be_named() {
    let file = b"y\nn\xe9\noui\noui\n";
    refused(file, "", &["line 2", "--encoding"]);
    assert_eq!(read(file, "--encoding latin1").schema.channels[0].levels, ["né", "oui"]);
    let unmarked: Vec<u8> = "y\nno\nyes\nno\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    refused(&unmarked, "", &["line 2", "--encoding"]);
    gives(&unmarked, "--encoding utf-16le", "0 1 0");
}

#[test]
fn titles_need_no_options() {
    gives("My data\nwet\nyes\nno\nyes\n", "", "1 0 1");
    gives("# Exported: today\n# Source: gauge\nwet\nyes\nno\nyes\n", "", "1 0 1");
    gives("My panel\n0,1,1\n1,0,0\n", "", "0 1 1 | 1 0 0");
}

#[test]
fn decimal_marks_are_never_guessed_against_thousands() {
    gives("y\n1,5\n2\n-0,25\n", "", "1.5 2 -0.25");
    gives("t,y\n1,\"1,234.5\"\n2,2.5\n", "--value y", "1234.5 2.5");
    refused("y\n1,234\n987\n", "", &["line 2", "--decimal"]);
    gives("y\n1,234\n987\n", "--decimal point --family poisson", "1234 987");
    refused("t;y\n1;1.000\n2;7\n", "--value y:poisson", &["line 2", "--decimal"]);
    gives("t;y\n1;1.000\n2;7\n", "--value y:poisson --decimal comma", "1000 7");
    refused("t;y\n1;1.5\n2;2,5\n", "--value y", &["line 2", "line 3"]);
    refused("t,y\n1,1,5\n", "--value y", &["line 2", "3 cells"]);
}

#[test]
fn a_blank_between_the_values_of_one_column_is_missing() {
    let file = "y\n1\n\n0\n\"\"\n1\n\n\n";
    for ending in ["\n", "\r\n", "\r", "\r\r\n"] {
        gives(file.replace('\n', ending), "", "1 _ 0 _ 1");
    }
    assert!(read(file, "").describe().contains("Blank lines read as missing observations: 2"));
}

#[test]
fn lines_are_those_of_the_file() {
    let file = "note,y\r\n\r\n\"two\r\nlines\",1.5\r\n\r\nx,oops\r\nx,2.5\r\n";
    refused(file, "--value y", &["line 6"]);
    refused("y,note\n1,\"open\n0,x\n1,x\n", "--value y", &["line 2", "quote"]);
}

#[test]
fn a_missing_cell_does_not_make_a_header() {
    gives("NA\n1\n0\n", "", "_ 1 0");
    gives("n/a,1,\n,NaN,0\n", "", "_ 1 | _ _ 0");
    gives("-\n1\n0\n", "--missing -", "_ 1 0");
}

#[test]
fn labels_that_recur_are_not_a_header() {
    gives("yes\nno\nyes\n", "", "1 0 1");
    gives("yes\nno\nyes\n", "--header", "0 1");
    gives("a,b,b\nb,a,a\n", "", "0 1 1 | 1 0 0");
}

#[test]
fn several_named_columns_need_options() {
    refused("id,time,y\n1,1,0\n", "", &["\"time\"", "hmm fit DATA --value y --id id --time time"]);
    refused("id,t,x\n1,1,0\n", LONG, &["no column \"y\"", "\"x\""]);
    refused("y,y\n1,0\n", "--value y", &["several columns"]);
}

#[test]
fn one_bare_row_is_one_series() {
    gives("0.5,1.5,-2.5", "", "0.5 1.5 -2.5");
}

#[test]
fn wide_ranges_are_names() {
    let file = "year,1,2,3\n1948,0,1,1\n1948,1,0,0\n";
    gives(file, "--wide 1..2", "0 1 | 1 0");
    let data = read(file, "--wide 2..3 --id year");
    assert_eq!((data.panel.sequences(), &*data.id(1)), (2, "1948"));
    assert_eq!([data.time(1, 0), data.time(1, 2)], ["2", "4"]);
    gives("a.,b..c\n0,1\n", "--wide a...b..c", "0 1");
    refused("1,2,1\n2,1,2\n", "--wide 1..2", &["--no-header"]);
}

#[test]
fn numbered_columns_are_not_taken_as_data() {
    let file = "2001,2002,2003\n0,1,1\n1,0,0\n";
    refused(file, "--family poisson", &["line 1", "--wide 2001..2003"]);
    gives(file, "--wide 2001..2003", "0 1 1 | 1 0 0");
}

#[test]
fn a_skipped_wide_column_is_a_missing_step() {
    let file = "w1,w2,w4\n0,1,1\n1,0,\n";
    gives(file, "--wide w1..w4", "0 1 _ 1 | 1 0");
    assert_eq!(read(file, "--wide w1..w4").time(0, 2), "w3");
    gives(file, "--wide w1..w4 --step row", "0 1 1 | 1 0");
}

#[test]
fn padding_ends_a_wide_sequence() {
    gives("0,1,1\n1,,\n0,1\n", "", "0 1 1 | 1 | 0 1");
}

#[test]
fn a_bare_id_or_frequency_column_is_asked_about() {
    let ids = "1,0,1,0\n2,1,1,0\n3,0,0,1\n4,1,0,1\n";
    refused(ids, "--family categorical", &["first column", "--id 1 --wide 2..4"]);
    gives(ids, "--no-header --id 1 --wide 2..4", "0 1 0 | 1 1 0 | 0 0 1 | 1 0 1");
    refused("1,0.5,1.5\n2,2.5,0.1\n3,0.2,3.3\n", "", &["first column"]);
    // As pandas saves a series that has no name.
    refused(",0\n0,1.5\n1,2.5\n2,0.7\n3,1.1\n", "", &["first column"]);
    refused(
        "1,1,1,111\n1,2,1,18\n3,1,2,1\n",
        "--family categorical",
        &["last column", "--weight 4"],
    );
}

#[test]
fn totals_rows_are_refused() {
    refused("id,y\na,1.5\na,2\nTotal,3.5\n", "--value y", &["line 4", "totals"]);
    refused("id,y\na,1.5\nTotal,1.5\nb,2\n", "--value y --id id", &["line 3", "totals"]);
    let unlabelled = "y\n3\n5\n2\n4\n14\n";
    refused(unlabelled, "--family poisson", &["line 6", "totals"]);
    gives(unlabelled, "--family poisson --as-is", "3 5 2 4 14");
}

#[test]
fn nothing_to_read_is_named() {
    refused("", "", &["empty"]);
    refused("y\n", "", &["no rows"]);
    refused("x,y\n1,NA\n0,\n", "--value x --value y", &["\"y\"", "nothing but missing"]);
    refused("y\n1.5\n1.5\n", "", &["\"y\"", "constant"]);
}

#[test]
fn odd_text_is_kept_as_it_is() {
    let data = read("id,<y.1>\n=A1,\"\"\"q\"\"\"\n=A1,<b>\n", "--id id --value <y.1>");
    assert_eq!((&*data.id(0), &*data.schema.channels[0].name), ("=A1", "<y.1>"));
    assert_eq!(data.schema.channels[0].levels, ["\"q\"", "<b>"]);
}

#[test]
fn a_name_may_be_wrapped_over_two_lines() {
    gives("t,\"wet\ndays\"\n1,0\n2,1\n", "--value t", "0 1");
}
