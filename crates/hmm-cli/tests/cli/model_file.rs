use serde_json::json;

use crate::support::{Folder, coin, every_family};

const SIMULATE: &str = "simulate --model model.json --length 5 --seed 1";

#[test]
fn a_byte_order_mark_changes_nothing() {
    let folder = Folder::with_model(&coin());
    let clean = folder.output(SIMULATE);
    folder.write("model.json", format!("\u{feff}{}", coin()));
    assert_eq!(folder.output(SIMULATE), clean);
}

#[test]
fn damage_is_named() {
    for (place, value, cause) in [
        ("", json!({ "format": 2 }), "use a newer hmm"),
        ("", json!({ "format": 1 }), "missing field `initial`"),
        ("/transition/0", json!([0.5, 0.1]), "sum of a row of the transition matrix"),
        ("", json!([1]), "must be an object in braces with \"format\": 1"),
        ("/format", json!("1"), "must be an object in braces with \"format\": 1"),
        ("/initial/1", json!("0.5"), "initial[1] must be a number (line 1 column"),
        ("/transition/0", json!(0.5), "transition[0] must be a list"),
        ("/channels/1", json!("b"), "channels[1] must be an object in braces"),
        ("/channels/1/name", json!(7), "channels[1].name must be text in quotes"),
        ("/channels/4/trials", json!("n"), "channels[4].trials must be a number"),
        ("/channels/0/family", json!("gauss"), "\"gauss\" is not a family; the families are"),
        ("/channels", json!([]), "1 to 200 channels"),
        ("/channels/0/sd", json!([1]), "\"sd\" must list a number for each of the 2 states"),
        ("/channels/0/sd/1", json!(-1), "an sd must be positive"),
        ("/channels/0/family", json!("poisson"), "\"rate\" is missing"),
        ("/channels/1/name", json!("g"), "two channels are named"),
        ("/channels/1/levels", json!(["a", "a"]), "given twice"),
        ("/channels/1/levels", json!(["yes", "Yes"]), "given twice"),
        ("/channels/1/levels", json!(["EU", "NA"]), "would be read as missing"),
        ("/channels/1/name", json!(" "), "empty name"),
        ("/channels/4/trials", json!(1.5), "whole number"),
        ("/channels/2/prob/0", json!([0.5, 0.5]), "a list of 3 numbers"),
    ] {
        let mut model = every_family();
        *model.pointer_mut(place).unwrap() = value;
        Folder::with_model(&model).refuses(SIMULATE, 1, cause);
    }
    let mut misspelt = coin();
    misspelt["channels"][0]["level"] = json!(["1", "0"]);
    let folder = Folder::with_model(&misspelt);
    folder.refuses(SIMULATE, 1, "has no \"level\"");
    folder.write("model.json", "{ \"format\": 1, \"ini");
    folder.refuses(SIMULATE, 1, "model.json: it is not valid JSON");
    folder.write("model.json", b"{ \"format\": 1, \"name\": \"n\xe9\" }");
    folder.refuses(SIMULATE, 1, "not UTF-8");
}

#[test]
fn a_family_may_be_in_any_letter_case() {
    let mut model = every_family();
    let clean = Folder::with_model(&model).output(SIMULATE);
    model["channels"][0]["family"] = json!("GAUSSIAN");
    model["channels"][3]["family"] = json!("Poisson");
    assert_eq!(Folder::with_model(&model).output(SIMULATE), clean);
}

#[test]
fn whole_numbers_may_have_a_point() {
    let mut model = every_family();
    let clean = Folder::with_model(&model).output(SIMULATE);
    model["format"] = json!(1.0);
    model["channels"][4]["trials"] = json!(12.0);
    assert_eq!(Folder::with_model(&model).output(SIMULATE), clean);
}
