//! Failures suit any front end.

use hmm_api::{Column, Context, Failure, Frame, Remedy, Spec};

use crate::support::geyser_run;

#[test]
fn a_bad_cell_of_a_frame_is_named_by_its_row() {
    let frame = Frame::new([("n", Column::numbers(vec![1.0, 4.0, -2.0]))]).unwrap();
    let mut spec = Spec::default();
    spec.data.values = vec!["n:poisson".into()];
    let failure = hmm_api::fit(&frame, &spec, &Context::default()).unwrap_err();
    assert!(matches!(failure, Failure::Data(_)));
    assert!(failure.to_string().starts_with("row 3: "), "{failure}");
}

#[test]
fn a_bad_spec_is_refused_before_the_table_is_read() {
    let mut spec = Spec::default();
    spec.model.alpha = -1.0;
    let failure = hmm_api::fit("absent.csv", &spec, &Context::default()).unwrap_err();
    assert!(matches!(failure, Failure::Usage(_)), "{failure}");
}

#[test]
fn saving_over_a_run_is_refused_with_remedies_as_data() {
    let (place, context) = (tempfile::tempdir().unwrap(), Context::default());
    let mut run = geyser_run();
    run.save(&place, &context).unwrap();
    let message = run.save(&place, &context).unwrap_err().message();
    assert!(message.remedies().eq(&[Remedy::set("out", None), Remedy::set("force", None)]));
}

#[test]
fn requests_that_mean_nothing_are_refused() {
    let (run, context) = (geyser_run(), Context::default());
    assert!(hmm_api::summarise(&[], None, &context).is_err());
    assert!(hmm_api::summarise(&[&run, &run], None, &context).is_err());
    assert!(run.check(Some(0), &context).is_err());
    assert!(run.forecast(usize::MAX, &mut Vec::new(), &context).is_err());
}
