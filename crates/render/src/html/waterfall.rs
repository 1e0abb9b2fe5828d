//! Causes as bars that lead from one total to the other, beside the evidence for the chosen one.

use crate::page::html::escaped;
use crate::text::amount;
use crate::units::{percent, signed};
use crate::words;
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

pub fn of_budget(budget: &Explanation) -> String {
    let mut steps = cause_steps(budget.measure, &budget.causes, 0.0, false);
    steps.push(total("in all", "total", budget.measure, budget.after));
    draw(&steps)
}

pub fn of_change(explanation: &Explanation) -> String {
    let Explanation { measure, before, after, ref causes, .. } = *explanation;
    let mut steps = vec![total("before", "start", measure, before)];
    steps.extend(cause_steps(measure, causes, before, true));
    steps.push(total("after", "total", measure, after));
    draw(&steps)
}

pub fn of_dip(measure: Measure, causes: &[CauseShare]) -> String {
    draw(&cause_steps(measure, causes, 0.0, true))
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

fn draw(steps: &[Step]) -> String {
    let ends = || steps.iter().flat_map(|step| [step.from, step.to]);
    let (low, high) = (ends().fold(0.0, f64::min), ends().fold(f64::MIN_POSITIVE, f64::max));
    // Shares of a change that is next to nothing run into the thousands.
    let has_shares = steps.iter().filter_map(|step| step.cause).all(|cause| cause.share <= 3.0);
    let (mut bars, mut evidence) = (String::new(), String::new());
    for Step { name, kind, from, to, amount, cause } in steps {
        let [left, width] = [from.min(*to) - low, (to - from).abs()].map(|part| 100.0 * part / (high - low));
        let share = cause.filter(|_| has_shares).map(|cause| percent(cause.share)).unwrap_or_default();
        let falls = if to < from { " falls" } else { "" };
        let row = format!(
            "<b>{name}</b><span class=\"number\">{amount}</span><span class=\"number faint\">{}</span>\
             <span class=\"track\"><i class=\"fill{falls}\" style=\"--colour:var(--{kind},var(--other));\
             left:{left:.2}%;width:{width:.2}%\"></i></span>",
            escaped(&share)
        );
        let Some(cause) = cause.filter(|cause| !cause.evidence.is_empty() || cause.advice.is_some()) else {
            bars += &format!("<div class=\"step\">{row}</div>");
            continue;
        };
        let sentences = cause.evidence.iter().map(|it| format!("<li>{}</li>", escaped(&words::evidence(it))));
        let advice =
            cause.advice.as_ref().map(|it| format!("<p><b>Next:</b> {}</p>", escaped(&words::advice(it))));
        let is_first = evidence.is_empty();
        bars += &format!("<button class=\"step\" aria-expanded=\"{is_first}\">{row}</button>");
        evidence += &format!(
            "<div class=\"evidence\"{}><h3>{name} <span class=\"faint\">{amount}</span></h3><ul>{}</ul>{}</div>",
            if is_first { "" } else { " hidden" },
            sentences.collect::<String>(),
            advice.unwrap_or_default()
        );
    }
    format!("<div class=\"waterfall\"><div>{bars}</div>{evidence}</div>")
}
