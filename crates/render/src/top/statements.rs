//! The pane of statements, and of who blocked the load.

use super::panes::{NUMBER_WIDTH, header, per_op, per_unit, right};
use crate::units::{clock, percent, shortened};
use crate::{printable, words};
use hostprof_analyze::live::Snapshot;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Row, Table};

const CLASS_WIDTH: u16 = 14;

pub fn draw(frame: &mut Frame, now: &Snapshot, area: Rect) {
    let Some(profile) = &now.profile else { return };
    let blocker = now.blocked.as_ref().map_or(Vec::new(), |(at_s, blocked)| {
        let sentence = format!(
            "{}: {}, {}",
            clock(at_s.round()),
            words::waiter(blocked),
            words::blocker(&blocked.blocker)
        );
        let sentence = printable(&sentence);
        let lines = textwrap::wrap(&sentence, usize::from(area.width.max(1))).into_iter();
        lines.map(|line| Line::from(line.into_owned()).yellow()).collect()
    });
    // The heading and the longest statement always have their rows.
    let blocker_rows = (blocker.len() as u16).min(area.height.saturating_sub(2));
    let [table, foot] = Layout::vertical([Constraint::Fill(1), Constraint::Length(blocker_rows)]).areas(area);
    frame.render_widget(ratatui::text::Text::from(blocker), foot);

    let room = usize::from(area.width.saturating_sub(2 * (NUMBER_WIDTH + 1) + CLASS_WIDTH + 2));
    let rows = profile.statements.iter().take(area.height.into()).map(|statement| {
        let threads = statement.seconds / profile.seconds;
        let class = statement.classes.iter().max_by(|one, other| one.1.total_cmp(other.1));
        let class =
            class.map(|(class, part)| format!("{} {}", class.name(), percent(part / statement.seconds)));
        let sender = statement.client.as_deref().unwrap_or("server");
        let sender = if statement.load { String::new() } else { format!("[{sender}] ") };
        Row::new([
            shortened(&printable(&(sender + &statement.text)), room).into(),
            right(format!("{threads:.2}")),
            right(if statement.load { per_op(now, threads) } else { String::new() }),
            format!(" {}", class.unwrap_or_default()).into(),
        ])
    });
    let headings = ["statement (sampled)".into(), right("threads"), right(per_unit(now)), " mostly".into()];
    let widths = [NUMBER_WIDTH, NUMBER_WIDTH, CLASS_WIDTH].map(Constraint::Length);
    let widths = [Constraint::Fill(1)].into_iter().chain(widths);
    frame.render_widget(Table::new(rows, widths).header(header(headings)), table);
}
