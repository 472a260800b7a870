//! Independent cases side by side, each on one thread.

use std::sync::Mutex;

use crate::Result;

/// Does `work` on each case and gives the outcomes in order.
///
/// A case has a pool of one thread to itself, so that thread's CPU time is the case's.
pub fn each<Case: Sync, Outcome: Send>(
    cases: &[Case],
    work: impl Fn(&Case) -> Result<Outcome> + Sync,
) -> Result<Vec<Outcome>> {
    let waiting = Mutex::new(cases.iter().enumerate());
    let next = || waiting.lock().expect("taking a case cannot panic").next();
    let worker = || -> Result<Vec<(usize, Outcome)>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let mut done = Vec::new();
        while let Some((place, case)) = next() {
            done.push((place, pool.install(|| work(case))?));
        }
        Ok(done)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| scope.spawn(worker)).collect();
        let mut done = Vec::new();
        for worker in workers {
            done.extend(worker.join().or(Err("a case panicked"))??);
        }
        done.sort_by_key(|(place, _)| *place);
        Ok(done.into_iter().map(|(_, outcome)| outcome).collect())
    })
}
