//! The plot of an experiment's pairs.

use crate::units::percent;
use hostprof_analyze::Which;
use hostprof_analyze::results::{Outcome, RoundValues};
use hostprof_analyze::stats::quantile;

/// The scale holds this share of the rounds, so that one stall does not flatten the rest.
const WITHIN_SCALE: f64 = 0.99;

/// None unless the diff is an experiment's.
pub fn plot(outcome: &Outcome) -> Option<String> {
    let (rounds, overall) = (&outcome.rounds.as_ref()?.round_values, outcome.primary?);
    let change = |round: &RoundValues| Some(round.after / round.before - 1.0).filter(|it| it.is_finite());
    let widest = quantile(rounds.iter().filter_map(change).map(f64::abs), WITHIN_SCALE)?;
    let ends = overall.interval.into_iter().flatten().map(f64::abs);
    // An interval from few rounds can be many times as wide as they are apart.
    let reach = 1.1 * ends.fold(widest, f64::max).min(3.0 * widest).max(0.001);
    let height = |change: f64| 50.0 - 50.0 * (change / reach).clamp(-1.0, 1.0);
    let stroke = |path: String, colour: &str, width: u8| {
        format!(
            "<path d=\"{path}\" style=\"stroke:var(--{colour})\" stroke-width=\"{width}\" \
             stroke-linecap=\"round\" vector-effect=\"non-scaling-stroke\"/>"
        )
    };
    let dots = [Which::Before, Which::After].map(|first| {
        let dots =
            rounds.iter().enumerate().filter(|(_, round)| round.first == first).filter_map(|(at, round)| {
                Some(format!(
                    "M{:.2} {:.2}h0",
                    100.0 * (at as f64 + 0.5) / rounds.len() as f64,
                    height(change(round)?)
                ))
            });
        stroke(dots.collect(), first.name(), if rounds.len() > 100 { 3 } else { 8 })
    });
    let band = overall.interval.map(|[low, high]| {
        format!("<path d=\"M0 {:.2}H100V{:.2}H0z\" style=\"fill:var(--rule)\"/>", height(high), height(low))
    });
    Some(format!(
        "<p class=\"faint\">Each dot is one round's change, in order of time: blue where before went first, and \
         orange where after did. The band is the 95% interval of all rounds together.</p>\
         <div style=\"display:flex;gap:0.5rem;height:12rem\"><div class=\"faint\" style=\"display:flex;\
         flex-direction:column;justify-content:space-between;text-align:right\"><span>+{reach}</span>\
         <span>0</span><span>−{reach}</span></div><svg role=\"img\" aria-label=\"The change in each round\" \
         viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\" \
         style=\"flex:1;min-width:0;margin:0.7em 0;overflow:visible\">{}{}{}</svg></div>",
        band.unwrap_or_default(),
        stroke("M0 50H100".into(), "ink", 1),
        dots.concat(),
        reach = percent(reach),
    ))
}
