//! The charts of a timeline, as the page reads them.

use super::steps::Steps;
use crate::units::number;
use serde::{Serialize, Serializer};

#[derive(Default, Serialize)]
pub struct Group {
    pub title: String,
    pub panels: Vec<Panel>,
    /// The figures that never moved, each with its value.
    pub constant: Vec<String>,
    /// Sentences on what was not measured, and why.
    pub missing: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Lines,
    /// The lines add up.
    Stack,
    /// Each line is a row of cells.
    Heat,
}

#[derive(Serialize)]
pub struct Panel {
    /// What links know it by. Empty for one that none leads to.
    pub key: String,
    pub title: String,
    pub unit: String,
    pub help: String,
    /// The most windows that one of its steps is the mean of.
    pub windows_a_step: usize,
    pub headline: bool,
    pub shape: Shape,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    /// Empty where the side says all.
    pub label: String,
    pub side: usize,
    /// One of the other runs of its side.
    pub is_repeat: bool,
    /// The name of its colour in the style, if that is not its side's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub colour: Option<String>,
    /// Its place among the page's statements, if it is one that has stacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statement: Option<usize>,
    pub axis: usize,
    pub values: Vec<Option<Figure>>,
}

/// A number that is written without a needless `.0`.
#[derive(Clone, Copy, PartialEq)]
pub struct Figure(pub f64);

impl Figure {
    pub fn rounded(value: f64, digits: i32) -> Self {
        let places = digits - 1 - value.abs().max(1e-12).log10().floor() as i32;
        let scale = 10f64.powi(places.max(0));
        Self((value * scale).round() / scale)
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        if whole as f64 == self.0 {
            serializer.serialize_i64(whole)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

impl Line {
    pub fn new(label: impl Into<String>, side: usize, axis: usize, values: Vec<Option<f64>>) -> Self {
        let values =
            values.into_iter().map(|value| Some(Figure::rounded(value.filter(|it| it.is_finite())?, 3)));
        Self {
            label: label.into(),
            side,
            is_repeat: false,
            colour: None,
            statement: None,
            axis,
            values: values.collect(),
        }
    }

    pub fn known(&self) -> impl Iterator<Item = f64> {
        self.values.iter().flatten().map(|figure| figure.0)
    }
}

impl Panel {
    pub fn new(
        title: impl Into<String>,
        unit: impl Into<String>,
        help: impl Into<String>,
        shape: Shape,
    ) -> Self {
        let (title, help): (String, String) = (title.into(), help.into());
        Self {
            key: String::new(),
            help: if title.ends_with(&help) { String::new() } else { help },
            title,
            unit: unit.into(),
            windows_a_step: 1,
            headline: true,
            shape,
            lines: Vec::new(),
        }
    }

    pub fn known_as(self, key: &str) -> Self {
        Self { key: key.into(), ..self }
    }

    /// Lets its caption say that it shows means, if some of `steps` are.
    pub fn explain_steps(&mut self, steps: &Steps) {
        self.windows_a_step = self.windows_a_step.max(steps.longest());
    }

    /// Over time or between the sides, by enough to see.
    fn moves(&self) -> bool {
        let values = || self.lines.iter().flat_map(Line::known);
        let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max));
        high >= 0.01 && low < 0.8 * high
    }
}

impl Group {
    /// A panel with nothing to show becomes a few words, or nothing.
    pub fn add(&mut self, mut panel: Panel) {
        panel.lines.retain(|line| line.known().next().is_some());
        let Some(first) = panel.lines.iter().flat_map(Line::known).next() else { return };
        let is_constant =
            panel.lines.iter().all(|line| line.values.iter().all(|it| *it == Some(Figure(first))));
        if is_constant && (first == 0.0 || !panel.headline) {
            let unit = if first == 0.0 { "" } else { &panel.unit };
            self.constant.push(format!("{} {} {unit}", panel.title, number(first)).trim_end().into());
        } else {
            self.panels.push(panel);
        }
    }
}

/// Leaves unfolded the few panels of a section that have most to say.
pub fn choose_headlines(section: &str, panels: &mut [(&str, Panel)], notable: &[&str]) {
    // Huge pages and the network are quiet in most runs, so any movement is worth a look.
    let (most, is_watched) = match section {
        "limits" | "hostprof" => (0, false),
        "disk" => (3, false),
        "huge_pages" | "network" => (2, true),
        _ => (2, false),
    };
    let rank = |(key, panel): &(&str, Panel)| (notable.contains(key), panel.headline);
    let mut candidates = Vec::from_iter(0..panels.len());
    candidates.retain(|at| (is_watched || rank(&panels[*at]) != (false, false)) && panels[*at].1.moves());
    candidates.sort_by_key(|at| std::cmp::Reverse(rank(&panels[*at])));
    candidates.truncate(most);
    panels.iter_mut().enumerate().for_each(|(at, (_, panel))| panel.headline = candidates.contains(&at));
}
