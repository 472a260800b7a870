//! Tests that need what is private to the crate.

mod writers;

use std::sync::Arc;

use crate::run::Folder;
use crate::{Context, FamilyKind, Length, Run, Spec};

#[test]
fn a_run_whose_data_and_priors_name_different_families_is_refused() {
    let (mut spec, context) = (Spec::default(), Context::default());
    spec.data.family = Some(FamilyKind::Poisson);
    (spec.settings.states, spec.settings.length) = (1..=1, Some(Length { warmup: 4, draws: 4 }));
    let mut run = crate::fit(b"count\n5\n3\n0\n2\n", &spec, &context).unwrap();
    Arc::make_mut(&mut run.data).schema.channels[0].family = FamilyKind::Categorical;
    let place = tempfile::tempdir().unwrap();
    run.settle_in(&Folder::create(place.path(), false).unwrap()).unwrap();
    let failure = Run::open(place.path(), &context).unwrap_err();
    assert!(failure.to_string().contains("other channels"), "{failure}");
}
