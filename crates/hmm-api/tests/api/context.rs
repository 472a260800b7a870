//! Threads, stopping and progress belong to one call.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use hmm_api::rayon::ThreadPoolBuilder;
use hmm_api::{Context, Event, Halt, Remedy};

use crate::support::{GEYSER, geyser_run, summary_json, up_to_three_states};

#[test]
fn a_fit_works_on_the_given_pool_and_tells_its_stages_in_order() {
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let stages = Mutex::new(Vec::new());
    let listen = |event: Event| {
        assert!(pool.current_thread_index().is_some());
        stages.lock().unwrap().push(match event {
            Event::Read(_) => "read",
            Event::Priors(_) => "priors",
            Event::Started { .. } => "started",
            Event::Working(_) => "working",
            Event::Idle => "idle",
            other => panic!("{other:?}"),
        });
    };
    let context = Context { pool: Some(&pool), progress: Some(&listen), ..Context::default() };
    let run = hmm_api::fit(GEYSER, &up_to_three_states(), &context).unwrap();
    let mut stages = stages.into_inner().unwrap();
    stages.dedup();
    assert_eq!(stages, ["read", "priors", "started", "working", "idle"]);
    assert_eq!(summary_json(&run), summary_json(&geyser_run()));
}

#[test]
fn a_stopped_fit_resumes_to_the_result_of_one_that_was_not() {
    let (stop, pieces) = (AtomicBool::new(false), AtomicUsize::new(0));
    let listen = |event: Event| {
        if matches!(event, Event::Working(_)) && pieces.fetch_add(1, Relaxed) == 3 {
            stop.store(true, Relaxed);
        }
    };
    let stopping = Context { stop: Some(&stop), progress: Some(&listen), ..Context::default() };
    let mut run = hmm_api::fit(GEYSER, &up_to_three_states(), &stopping).unwrap();
    assert_eq!(run.halt(), Some(Halt::Interrupted));
    let advice = run.summary(&stopping).unwrap().advice.unwrap();
    assert!(advice.remedies().eq([&Remedy::Resume(None)]), "{advice}");

    assert!(run.resume(&Context::default()).unwrap());
    assert_eq!(run.halt(), None);
    assert_eq!(summary_json(&run), summary_json(&geyser_run()));
    assert!(!run.resume(&Context::default()).unwrap());
}
