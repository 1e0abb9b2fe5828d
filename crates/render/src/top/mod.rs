//! The screen of `hostprof top`.

mod panes;
mod statements;

pub use ratatui;

use crate::printable;
use crate::units::clock;
use hostprof_analyze::live::Snapshot;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;

pub struct Screen<'a> {
    pub now: &'a Snapshot,
    /// The target's name.
    pub subject: &'a str,
    /// Shown in place of throughput until there is some.
    pub how_to_feed: &'a str,
    /// The latest mark or notice.
    pub message: Option<&'a str>,
    pub is_paused: bool,
    pub colour: bool,
}

impl Screen<'_> {
    /// All of it fits 80 columns by 24 rows. Further rows go to statements, locks and disks.
    pub fn draw(&self, frame: &mut Frame) {
        let (now, area) = (self.now, frame.area());
        let spare = area.height.saturating_sub(24);
        let disks = (now.disks.len() as u16).clamp(1, 2 + spare / 3);
        let (class_rows, statement_share) =
            if now.has_statements { (5 + (spare / 4).min(2), 5) } else { (8, 0) };
        let heights = [1, 3, class_rows].map(Constraint::Length).into_iter();
        let heights = heights.chain([Constraint::Fill(1)]).chain([disks + 2, 2, 1].map(Constraint::Length));
        let [title, load, classes, lists, devices, huge_pages, foot] = Layout::vertical(heights).areas(area);
        let heights = [Constraint::Length(lists.height * statement_share / 8), Constraint::Fill(1)];
        let [statements, locks] = Layout::vertical(heights).areas(lists);

        let state = if self.is_paused { "  PAUSED" } else { "" };
        let heading = format!("hostprof top: {}, {}{state}", self.subject, clock(now.elapsed_s.round()));
        frame.render_widget(Line::from(printable(&heading)).bold(), title);
        let keys = "  q quits, space pauses";
        let [message, help] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(keys.len() as u16)]).areas(foot);
        frame.render_widget(Line::from(printable(self.message.unwrap_or_default())).yellow(), message);
        frame.render_widget(Line::from(keys).dim(), help);
        if now.moments.is_empty() {
            return frame.render_widget("Measuring the first window.", load);
        }
        frame.render_widget(panes::load(now, self.how_to_feed, area.width), load);
        panes::classes(frame, now, classes);
        statements::draw(frame, now, statements);
        panes::locks(frame, now, locks);
        frame.render_widget(panes::disks(now, area.width), devices);
        frame.render_widget(panes::huge_pages(now), huge_pages);
        if !self.colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_analyze::host::Disk;
    use hostprof_analyze::live::Moment;
    use hostprof_analyze::threads::{Class, Lock, Profile};
    use ratatui::{Terminal, backend::TestBackend};

    #[test]
    fn outside_text_stays_text_at_any_size() {
        let odd = "\u{1b}[2J長";
        let lock = Lock {
            name: odd.into(),
            class: Class::Lock,
            kind: Default::default(),
            seconds: 2.0,
            error: None,
            count: 0,
            latency: Default::default(),
            behind: Vec::new(),
            waiters: Vec::new(),
            releasers: Vec::new(),
        };
        let thread_seconds = [(Class::Lock, 2.0)].into();
        let profile =
            Profile { traced: true, seconds: 1.0, thread_seconds, locks: vec![lock], ..Profile::default() };
        let now = Snapshot {
            unit: Some(odd.into()),
            moments: [Moment { rate: Some(0.0), threads: profile.thread_seconds.clone() }].into(),
            profile: Some(profile),
            disks: vec![Disk { name: odd.into(), ..Disk::default() }],
            ..Snapshot::default()
        };
        let screen = Screen {
            now: &now,
            subject: odd,
            how_to_feed: odd,
            message: Some(odd),
            is_paused: false,
            colour: false,
        };
        for (columns, rows) in [(0, 0), (1, 1), (20, 5), (80, 24), (300, 90)] {
            let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
            let cells = &terminal.draw(|frame| screen.draw(frame)).unwrap().buffer.content;
            let text: String = cells.iter().map(|cell| cell.symbol()).collect();
            assert!(!text.contains('\u{1b}') && cells.iter().all(|cell| cell.fg == Color::Reset));
            assert!(columns < 80 || text.matches("\\u{1b}").count() >= 5, "{text}");
        }
    }
}
