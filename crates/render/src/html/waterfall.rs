//! Causes as bars that lead from one total to the other, beside the evidence for the chosen one.

use super::links::Links;
use crate::page::html::escaped;
use crate::units::{amount, percent, signed};
use hostprof_analyze::budget::Measure;
use hostprof_analyze::causes::{CauseShare, Explanation};

/// Causes with less than this share of the largest are drawn as one.
const LEAST_SHARE: f64 = 0.01;

struct Step<'a> {
    name: &'a str,
    /// The style of its bar.
    kind: &'a str,
    from: f64,
    to: f64,
    amount: String,
    cause: Option<&'a CauseShare>,
}

pub fn of_budget(budget: &Explanation, links: &Links) -> String {
    let mut steps = cause_steps(budget.measure, &budget.causes, 0.0, false);
    steps.push(total("in all", "total", budget.measure, budget.after));
    draw(&steps, links)
}

pub fn of_change(explanation: &Explanation, links: &Links) -> String {
    let Explanation { measure, before, after, ref causes, .. } = *explanation;
    let mut steps = vec![total("before", "start", measure, before)];
    steps.extend(cause_steps(measure, causes, before, true));
    steps.push(total("after", "total", measure, after));
    draw(&steps, links)
}

pub fn of_dip(measure: Measure, causes: &[CauseShare], links: &Links) -> String {
    draw(&cause_steps(measure, causes, 0.0, true), links)
}

fn total<'a>(name: &'a str, kind: &'a str, measure: Measure, value: f64) -> Step<'a> {
    Step { name, kind, from: 0.0, to: value, amount: amount(measure, value), cause: None }
}

fn cause_steps(measure: Measure, causes: &[CauseShare], start: f64, is_change: bool) -> Vec<Step<'_>> {
    let floor = LEAST_SHARE * causes.iter().map(|cause| cause.change.abs()).fold(0.0, f64::max);
    let (large, small): (Vec<_>, Vec<_>) = causes.iter().partition(|cause| cause.change.abs() > floor);
    let others = Some(small.iter().map(|cause| cause.change).sum::<f64>()).filter(|sum| *sum != 0.0);
    let large = large.into_iter().map(|cause| (cause.cause.name(), cause.change, Some(cause)));
    let mut reached = start;
    let steps = large.chain(others.map(|change| ("others", change, None))).map(|(name, change, cause)| {
        let format = |value| amount(measure, value);
        let amount = if is_change { signed(change, format) } else { format(change) };
        reached += change;
        Step { name, kind: name, from: reached - change, to: reached, amount, cause }
    });
    steps.collect()
}

fn draw(steps: &[Step], links: &Links) -> String {
    let ends = || steps.iter().flat_map(|step| [step.from, step.to]);
    let (low, high) = (ends().fold(0.0, f64::min), ends().fold(f64::MIN_POSITIVE, f64::max));
    // Beside the whole totals, the causes of a small change would be slivers.
    let is_total = |step: &&Step| step.from == 0.0 && step.cause.is_none();
    let lowest = steps.iter().flat_map(|step| [step.to, if is_total(&step) { step.to } else { step.from }]);
    let lowest = lowest.fold(high, f64::min);
    let low = if lowest > high / 2.0 && lowest < high { lowest - (high - lowest) / 4.0 } else { low };
    let (mut bars, mut evidence) = (String::new(), String::new());
    for Step { name, kind, from, to, amount, cause } in steps {
        let start = from.min(*to).max(low);
        let [left, width] = [start - low, from.max(*to) - start].map(|part| 100.0 * part / (high - low));
        let share = cause.and_then(|cause| cause.share_of_growth).map(percent).unwrap_or_default();
        let shape = if *from < low {
            " cut"
        } else if to < from {
            " falls"
        } else {
            ""
        };
        let row = format!(
            "<b>{name}</b><span class=\"number\">{amount}</span><span class=\"number faint\">{}</span>\
             <span class=\"track\"><i class=\"fill{shape}\" style=\"--colour:var(--{kind},var(--other));\
             left:{left:.2}%;width:{width:.2}%\"></i></span>",
            escaped(&share)
        );
        let Some(cause) = cause.filter(|cause| !cause.evidence.is_empty()) else {
            bars += &format!("<div class=\"step\">{row}</div>");
            continue;
        };
        let sentences = links.evidence(cause).into_iter();
        let sentences =
            sentences.map(|(sentence, link)| format!("<li><a {link}>{}</a></li>", escaped(&sentence)));
        let is_first = evidence.is_empty();
        bars += &format!("<button class=\"step\" aria-expanded=\"{is_first}\">{row}</button>");
        evidence += &format!(
            "<div class=\"evidence\"{}><h3>{name} <span class=\"faint\">{amount}</span></h3><ul>{}</ul></div>",
            if is_first { "" } else { " hidden" },
            sentences.collect::<String>(),
        );
    }
    format!("<div class=\"waterfall\"><div>{bars}</div>{evidence}</div>")
}
