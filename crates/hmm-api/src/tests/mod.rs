//! Tests that need what is private to the crate.

mod writers;

use std::sync::Arc;

use hmm_rj::Fit;

use crate::forms::Defaults;
use crate::run::{Folder, Setup};
use crate::{Context, FamilyKind, Length, Run, Spec};

fn briefly() -> Spec {
    let mut spec = Spec::default();
    (spec.settings.states, spec.settings.length) = (1..=1, Some(Length { warmup: 4, draws: 4 }));
    spec
}

#[test]
fn a_run_whose_data_and_priors_name_different_families_is_refused() {
    let (mut spec, context) = (briefly(), Context::default());
    spec.data.family = Some(FamilyKind::POISSON.into());
    let mut run = crate::fit(b"count\n5\n3\n0\n2\n", &spec, &context).unwrap();
    Arc::make_mut(&mut run.data).schema.channels[0].family = FamilyKind::CATEGORICAL;
    let place = tempfile::tempdir().unwrap();
    run.settle_in(&Folder::create(place.path(), false).unwrap()).unwrap();
    let failure = Run::open(place.path(), &context).unwrap_err();
    assert!(failure.to_string().contains("other channels"), "{failure}");
}

#[test]
fn a_folder_with_no_manifest_is_unused_only_if_its_record_holds_no_work() {
    let (spec, context) = (Spec::default(), Context::default());
    let table = b"wet\n0\n1\n1\n0\n";
    let is_vacant_without_manifest = |mut run: Run| {
        let place = tempfile::tempdir().unwrap();
        run.settle_in(&Folder::create(place.path(), false).unwrap()).unwrap();
        std::fs::remove_file(place.path().join("run.json")).unwrap();
        Folder::check_vacant(place.path(), false).is_ok()
    };
    let defaults = Defaults::default();
    let setup = Setup::read(table.into(), &spec, &defaults, &context).unwrap();
    let fit = Fit::new(setup.engine.clone(), &spec.settings).unwrap();
    let unstarted = Run::new(&spec, setup, fit, defaults);
    assert!(is_vacant_without_manifest(unstarted));
    assert!(!is_vacant_without_manifest(crate::fit(table, &briefly(), &context).unwrap()));
}
