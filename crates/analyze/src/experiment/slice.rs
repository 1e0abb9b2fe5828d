//! One turn of a live experiment: a time to settle, and then a time that is measured.

use crate::results::Pace;
use crate::throughput::Window;

/// It begins and ends where the meter's windows do, so that no count is split between the sides.
#[derive(Clone, Debug)]
pub struct Slice {
    pace: Pace,
    /// When the side's command ended.
    switched_s: f64,
    windows: Vec<Window>,
    from_s: Option<f64>,
}

impl Slice {
    pub fn new(pace: Pace, switched_s: f64) -> Self {
        Self { pace, switched_s, windows: Vec::new(), from_s: None }
    }

    /// Takes the meter's windows in order.
    pub fn push(&mut self, window: Window) {
        self.windows.extend(Some(window).filter(|window| window.end_s > self.switched_s));
        if self.from_s.is_none() && window.end_s >= self.switched_s + self.pace.settle_s {
            self.from_s = Some(window.end_s);
        }
    }

    pub fn has_settled(&self) -> bool {
        self.from_s.is_some()
    }

    pub fn is_over(&self) -> bool {
        let is_long = |(from_s, last): (f64, &Window)| {
            last.end_s > from_s && last.end_s - from_s >= 0.8 * self.pace.measure_s
        };
        self.from_s.zip(self.windows.last()).is_some_and(is_long)
    }

    /// From the switch to the end of the last window.
    pub fn span(&self) -> (f64, f64) {
        (self.switched_s, self.windows.last().map_or(self.switched_s, |last| last.end_s))
    }

    /// Call it once the slice is over.
    pub fn measured(&self) -> Window {
        self.part(0.0, 1.0)
    }

    /// The measured time between two fractions of it.
    pub(super) fn part(&self, from: f64, to: f64) -> Window {
        self.between(self.from_s.unwrap_or(self.switched_s), self.span().1, from, to)
    }

    /// The settling time between two fractions of it.
    pub(super) fn lead_in(&self, from: f64, to: f64) -> Window {
        self.between(self.switched_s, self.switched_s + self.pace.settle_s, from, to)
    }

    fn between(&self, start_s: f64, end_s: f64, from: f64, to: f64) -> Window {
        let (start_s, end_s) = (start_s + from * (end_s - start_s), start_s + to * (end_s - start_s));
        Window::cut(&self.windows, start_s, end_s).unwrap_or(Window { start_s, end_s, ..Window::default() })
    }
}
