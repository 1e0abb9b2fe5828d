//! The list of dips. The script opens one when it is clicked on the time axis, and adds its stacks.

use super::waterfall;
use hostprof_analyze::units::{clock, number, percent, rate_unit};
use hostprof_analyze::views::{DipView, Flame};
use serde::Serialize;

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

pub fn list(dips: &[DipView], sides: &[&str], unit: Option<&str>) -> String {
    let unit = crate::page::html::escaped(&rate_unit(unit.unwrap_or_default()));
    let items = dips.iter().enumerate().map(|(place, DipView { dip, side, span, .. })| {
        let causes = dip.causes.first().map(|cause| format!(": <b>{}</b>", cause.cause.name()));
        let summary = format!(
            "{} at {}, {} down for {}{}",
            if sides.len() > 1 { format!("{},", sides[*side]) } else { "Dip".into() },
            clock(span[0]),
            percent(dip.depth).replace('<', "&lt;"),
            clock(dip.seconds()),
            causes.unwrap_or_default()
        );
        let outage = dip.outage_s.map(|seconds| format!(" No work at all for {}.", clock(seconds)));
        let recovery = match dip.recovery_s {
            None => "It never recovered.".into(),
            Some(0.0) => "It recovered at once.".into(),
            Some(seconds) => format!("Recovery took {} more.", clock(seconds)),
        };
        let (usual, lowest, outage) = (number(dip.usual), number(dip.lowest), outage.unwrap_or_default());
        let explanation = match dip.measure.filter(|_| !dip.causes.is_empty()) {
            Some(measure) => waterfall::of_dip(measure, &dip.causes),
            None => "<p class=\"faint\">It has no causes: thread time was not recorded, or worse dips took their turn.</p>".into(),
        };
        format!(
            "<details id=\"dip-{place}\"><summary>{summary}</summary><div class=\"dip\">\
             <p>From {usual} {unit} down to {lowest}.{outage} {recovery}</p>{explanation}</div></details>"
        )
    });
    format!("<div class=\"dips\">{}</div>", items.collect::<String>())
}
