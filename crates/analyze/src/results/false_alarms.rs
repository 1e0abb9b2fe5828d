//! How often pairs of runs with no difference are called different, from windows to verdict.

use super::selected::SelectedRecording;
use super::{Gate, Outcome, Selection, Source, Verdict, warm_up};
use crate::stats::simulate::noisy;
use fastrand::Rng;
use hostprof_recording::{Feed, FeedEnd, FeedWindow, Recording};

fn source(rates: &[f64]) -> Source {
    let mut recording = Recording::default();
    recording.feeds.push(Feed { unit: "transactions".into(), ..Feed::default() });
    let window = |(ops, second): (&f64, i64)| FeedWindow {
        start_us: second * 1_000_000,
        end_us: (second + 1) * 1_000_000,
        ops: ops.max(0.0),
        ..FeedWindow::default()
    };
    recording.windows.extend(rates.iter().zip(0..).map(window));
    recording.feed_ends.push(FeedEnd { at_us: rates.len() as i64 * 1_000_000, ..FeedEnd::default() });
    Source { name: "run".into(), recording }
}

/// The shares of pairs that are called different or broken, and that fail a gate of 5%.
fn alarms(pairs: u32, mut run: impl FnMut() -> Vec<f64>) -> [f64; 2] {
    let gate = Gate { threshold: Some(0.05), ..Gate::default() };
    let mut counts = [0, 0];
    for _ in 0..pairs {
        let sources = [source(&run()), source(&run())];
        let input = SelectedRecording::all(&sources, &Selection::default()).unwrap();
        let mut runs = Vec::from_iter(input.iter().flat_map(SelectedRecording::runs));
        warm_up::align(&mut runs);
        let outcome = Outcome::of(&runs[..1], &runs[1..], false, gate);
        counts[0] += u32::from(outcome.verdict.differs() || outcome.verdict == Verdict::Broken);
        counts[1] += u32::from(outcome.regression.unwrap().failed);
    }
    counts.map(|count| f64::from(count) / f64::from(pairs))
}

fn assert_rare(cases: Vec<(String, [f64; 2])>) {
    cases.iter().for_each(|(case, shares)| println!("{case}: {shares:?}"));
    assert!(cases.iter().all(|(_, shares)| shares.iter().all(|share| *share <= 0.05)));
}

#[test]
fn wandering_runs_seldom_raise_an_alarm() {
    let mut random = Rng::with_seed(1);
    let cases = [(10, 0.5), (30, 0.5), (30, 0.9), (60, 0.95)];
    let cases = cases.map(|(length, correlation)| {
        (
            format!("{length} windows, correlation {correlation}"),
            alarms(1000, || noisy(&mut random, length, correlation, 0.1)),
        )
    });
    assert_rare(cases.into());
}

#[test]
fn runs_that_ramp_or_stall_alike_seldom_raise_an_alarm() {
    let mut random = Rng::with_seed(2);
    let mut case = |name: &str, length, shape: &dyn Fn(&mut Rng, &mut [f64])| {
        let run = || {
            let mut rates = noisy(&mut random, length, 0.5, 0.05);
            shape(&mut random, &mut rates);
            rates
        };
        (name.to_owned(), alarms(200, run))
    };
    let scale = |rates: &mut [f64], by: &dyn Fn(f64) -> f64| {
        rates.iter_mut().zip(0..).for_each(|(rate, second)| *rate *= by(f64::from(second)));
    };
    assert_rare(vec![
        case("a ramp of 5 to 15 s in 60", 60, &|random, rates| {
            let ramp = 5.0 + 10.0 * random.f64();
            scale(rates, &|second| (0.3 + 0.7 * second / ramp).min(1.0));
        }),
        case("a decay by half in 120 s", 120, &|_, rates| scale(rates, &|second| 1.0 - second / 240.0)),
        case("a stall of 3 s every 30 in 200", 200, &|random, rates| {
            let phase = f64::from(random.u8(..30));
            scale(rates, &|second| if (second + phase) % 30.0 < 3.0 { 0.02 } else { 1.0 });
        }),
        case("about 6 stalls of 1 to 4 s at random in 200", 200, &|random, rates| {
            for at in 0..rates.len() - 4 {
                if random.f64() < 0.03 {
                    rates[at..at + random.usize(1..=4)].fill(20.0);
                }
            }
        }),
    ]);
}
