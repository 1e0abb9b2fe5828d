//! The list of dips. The script opens one when it is clicked on the time axis, and adds its stacks.

use super::links::Links;
use super::{statements, waterfall};
use crate::page::html::{escaped, prose};
use crate::text::answer;
use crate::units::{clock, clock_among, counted, number, percent, rate_unit, singular};
use crate::views::{DipView, Flame};
use hostprof_analyze::budget::Measure;
use serde::Serialize;

const MOST_UNFOLDED: usize = 10;

#[derive(Serialize)]
pub struct Drawn<'a> {
    side: usize,
    span: [f64; 2],
    flame: Option<&'a Flame>,
}

impl<'a> Drawn<'a> {
    pub fn of(view: &'a DipView) -> Self {
        Self { side: view.side, span: view.span, flame: view.flame.as_ref() }
    }
}

pub fn list(dips: &[DipView], sides: &[&str], unit: Option<&str>, links: &Links) -> String {
    let mut by_loss = Vec::from_iter(0..dips.len());
    by_loss.sort_by(|a, b| dips[*b].dip.lost().total_cmp(&dips[*a].dip.lost()));
    by_loss.truncate(MOST_UNFOLDED);
    let latest_s = dips.iter().map(|view| view.dip.start_s).fold(0.0, f64::max);
    let one = escaped(&singular(unit.unwrap_or("operations")));
    let rate = escaped(&rate_unit(unit.unwrap_or_default()));
    let items = dips.iter().enumerate().map(|(place, DipView { dip, side, span, .. })| {
        let causes = dip.causes.first().map(|cause| format!(": <b>{}</b>", cause.cause.name()));
        // The time in the recording, as in the text and for --from. A diff's charts start with the load.
        let [at, on_charts] = [dip.start_s, span[0]].map(|at_s| clock_among(at_s, latest_s));
        let shifted = (at != on_charts).then(|| format!(" The charts start with the load, so it is at {on_charts} there."));
        let shifted = shifted.unwrap_or_default();
        let is_worst = dips.len() > 1 && by_loss[0] == place;
        let summary = format!(
            "{} at {at}, {} down for {}{}{}",
            if sides.len() > 1 { format!("{},", sides[*side]) } else { "Dip".into() },
            percent(dip.depth).replace('<', "&lt;"),
            clock(dip.seconds()),
            causes.unwrap_or_default(),
            if is_worst { " <span class=\"worst\">worst</span>" } else { "" }
        );
        let outage = dip.outage_s.map(|seconds| format!(" No work at all for {}.", clock(seconds)));
        let recovery = match dip.recovery_s {
            None => "It never recovered.".into(),
            Some(0.0) => "It recovered at once.".into(),
            Some(seconds) => format!("Recovery took {} more.", clock(seconds)),
        };
        let (usual, lowest, outage) = (number(dip.usual), number(dip.lowest), outage.unwrap_or_default());
        let explanation = match dip.measure.filter(|_| !dip.causes.is_empty()) {
            Some(measure) => {
                let what = match measure {
                    Measure::TimePerUnit => format!("Time per {one}"),
                    Measure::Latency => "Mean latency".into(),
                    Measure::Elapsed => "Elapsed time".into(),
                    Measure::BusyThreads => "Busy threads".into(),
                };
                format!(
                    "<h3>{what}, against the seconds around it</h3>{}{}",
                    waterfall::of_dip(measure, &dip.causes, links),
                    statements::of_dip(measure, &dip.statements, links)
                )
            }
            None => "<p class=\"faint\">Only the worst dips of a recording with thread time get causes.</p>"
                .into(),
        };
        let answer = prose(&answer::dip(dip, unit));
        let surges = crate::text::surges(&dip.counters).map(|text| format!("<p>In the dip, {}.</p>", escaped(&text))).unwrap_or_default();
        format!(
            "<details id=\"dip-{place}\"><summary>{summary}</summary><div class=\"dip\">\
             <p class=\"strong\">{answer}</p><p>From {usual} {rate} down to {lowest}.{outage} {recovery}{shifted}</p>{surges}{explanation}</div></details>"
        )
    });
    let (mut worst, mut rest) = (String::new(), String::new());
    for (place, item) in items.enumerate() {
        *(if by_loss.contains(&place) { &mut worst } else { &mut rest }) += &item;
    }
    if !rest.is_empty() {
        let more = counted(dips.len() - by_loss.len(), "smaller dip");
        worst += &format!("<details><summary class=\"faint\">{more}</summary>{rest}</details>");
    }
    format!("<div class=\"dips\">{worst}</div>")
}
