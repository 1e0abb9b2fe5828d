//! Findings as at most three sentences: where the time went, what shows it, and what to change.

use super::finding::Wording;
use super::{advice::advice, settings};
use crate::units::{percent, shortened};
use hostprof_analyze::causes::Finding;
use hostprof_analyze::host::SettingChange;

/// In characters.
const LONGEST_ANSWER: usize = 400;
/// Ever shorter tellings: the length of a statement, how many clauses of evidence are kept, and whether
/// advice is. What differs between the sides is always kept.
const TELLINGS: [(usize, usize, bool); 8] = [
    (140, 2, true),
    (90, 2, true),
    (60, 2, true),
    (90, 1, true),
    (60, 1, false),
    (40, 1, false),
    (60, 0, true),
    (30, 0, false),
];
/// Where no more settings than this differ, they are named even if none is known to bear on a finding.
const FEW_SETTINGS: usize = 2;

pub struct Story<'a> {
    /// The first sentence starts with this, such as `Throughput fell 29%`.
    pub opening: String,
    /// What the shares are of, such as `the added time`.
    pub whole: &'a str,
    pub findings: &'a [Finding],
    pub wording: Wording<'a>,
    /// All that differ between the sides.
    pub settings: &'a [SettingChange],
    pub elsewhere: Option<Elsewhere<'a>>,
    /// It takes the place of the advice.
    pub closing: Option<String>,
}

/// What the recording of another process shows of the first finding.
pub struct Elsewhere<'a> {
    /// Such as `the replica`.
    pub owner: &'a str,
    pub clause: String,
    pub finding: &'a Finding,
}

impl Story<'_> {
    pub fn tell(&self) -> String {
        let mut tellings = TELLINGS.iter().map(|&(longest_text, clauses, advises)| {
            self.told(
                Wording { longest_text, is_alone: self.findings.len() == 1, ..self.wording },
                clauses,
                advises,
            )
        });
        let fitting = tellings.clone().find(|text| text.chars().count() <= LONGEST_ANSWER);
        within_limit(&fitting.or_else(|| tellings.next_back()).unwrap_or_default())
    }

    fn told(&self, wording: Wording, clauses: usize, advises: bool) -> String {
        let parts = self.findings.iter().enumerate().map(|(place, finding)| {
            let text = |it: &Finding| it.statement.as_ref().map(|statement| statement.text.clone());
            let is_repeat = place > 0 && text(finding) == text(&self.findings[0]);
            let told =
                Finding { statement: finding.statement.clone().filter(|_| !is_repeat), ..finding.clone() };
            let (share, subject) = (percent(finding.share), wording.subject(&told));
            let (verb, link) = if finding.change < 0.0 { ("comes", "from") } else { ("goes", "to") };
            match place {
                0 if finding.share > 0.995 => format!("all of {} {verb} {link} {subject}", self.whole),
                0 => format!("{share} of {} {verb} {link} {subject}", self.whole),
                _ => format!("{share} {link} {subject}"),
            }
        });
        let first = format!("{}: {}.", self.opening, Vec::from_iter(parts).join(", and "));
        let own = self.findings.iter().filter_map(|finding| wording.evidence(finding));
        let mut evidence = Vec::from_iter(self.elsewhere.iter().map(|it| it.clause.clone()).chain(own));
        evidence.dedup();
        evidence.truncate(clauses);
        // A clause that starts with the name of a link or a counter keeps its case.
        let evidence = sentence(evidence, "; ", |word| word.chars().all(|it| it.is_lowercase() || it == '-'));
        let sentences = [Some(first), evidence, self.last(wording, advises)];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    /// What differs and bears on the findings or, with nothing of the kind, what to do.
    fn last(&self, wording: Wording, advises: bool) -> Option<String> {
        let elsewhere = self.elsewhere.as_ref();
        let findings = elsewhere.map(|it| it.finding).into_iter().chain(self.findings);
        let is_program = |name| self.settings.iter().find(|it| it.name == name);
        // Another build makes any number of settings differ, and comes before them all.
        let program = is_program("server.version").or(is_program("target.binary"));
        let most = if self.findings.len() > 1 { 1 } else { 2 };
        let theirs = elsewhere.iter().flat_map(|it| {
            it.finding.settings.iter().take(most).map(|setting| settings::change_in(it.owner, setting))
        });
        let own = self.findings.iter().flat_map(|finding| finding.settings.iter().take(most));
        let mut named = Vec::from_iter(program.map(settings::change));
        for clause in theirs.chain(own.map(settings::change)) {
            if !named.contains(&clause) {
                named.push(clause);
            }
        }
        let index =
            findings.clone().find_map(|it| Some(settings::index(it.index.as_ref()?, it.more_indexes)));
        let session = self.findings.first().and_then(|it| it.session.as_ref()).map(|it| wording.session(it));
        let changes = index.into_iter().chain(named).chain(session);
        let changed = sentence(changes.take(2).collect(), ", and ", |word| ["the", "only"].contains(&word));
        let unrelated = || few_settings(self.settings);
        let next = || findings.take(1).find_map(|finding| finding.advice.as_ref()).map(advice);
        changed.or_else(unrelated).or(self.closing.clone()).or_else(|| next().filter(|_| advises))
    }
}

/// Names all the settings that differ, if they are few.
pub fn few_settings(all: &[SettingChange]) -> Option<String> {
    let clauses = Vec::from_iter(all.iter().filter(|it| !it.is_location()).map(settings::change));
    (1..=FEW_SETTINGS)
        .contains(&clauses.len())
        .then(|| format!("Of the recorded settings, only {}.", clauses.join(", and ")))
}

/// The first word gets a capital if it `is_plain`, and not a name.
fn sentence(clauses: Vec<String>, separator: &str, is_plain: fn(&str) -> bool) -> Option<String> {
    let text = Some(clauses.join(separator)).filter(|text| !text.is_empty())?;
    Some(match text.split_once(' ') {
        Some((word, rest))
            if is_plain(word)
                && let Some((initial, tail)) = word.split_at_checked(1) =>
        {
            format!("{}{tail} {rest}.", initial.to_uppercase())
        }
        _ => format!("{text}."),
    })
}

pub fn within_limit(answer: &str) -> String {
    if answer.chars().count() > LONGEST_ANSWER {
        shortened(answer, LONGEST_ANSWER - 1)
    } else {
        answer.into()
    }
}
