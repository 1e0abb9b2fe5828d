//! What ran: the servers with their versions, the load and the labels.

use super::Detail;
use crate::page::{Grid, Page, Topic, cells};
use crate::units::{counted, shortened};
use hostprof_analyze::server::{Server, Setup};

/// Enough of a build ID to tell two builds apart.
const BUILD_ID_DIGITS: usize = 12;
/// These are part of the load's name.
const LOAD_LABELS: [&str; 2] = ["test", "threads"];

type Describe<'a> = dyn Fn(&Setup) -> String + 'a;

/// One side, or two that get a row each where they differ. One side has its labels elsewhere on its page.
pub fn add(page: &mut Page, sides: &[&Setup], detail: Detail) {
    let joined = |items: Vec<String>| items.join("; ");
    let rows: [(&str, &Describe); 4] = [
        ("server", &|setup| joined(setup.servers.iter().map(server).collect())),
        ("kernel", &|setup| joined(setup.kernels.iter().cloned().collect())),
        ("load", &|setup| load(setup, detail)),
        ("labels", &|setup| if sides.len() > 1 { labels(setup, detail) } else { String::new() }),
    ];
    let mut grid = Grid::plain(&["", ""]);
    for (name, of) in rows {
        match &Vec::from_iter(sides.iter().map(|setup| of(setup)))[..] {
            [before, after] if before != after => {
                for (side, value) in [("before", before), ("after", after)] {
                    grid.row(cells![
                        format!("{name} {side}"),
                        if value.is_empty() { "(none)" } else { value }
                    ]);
                }
            }
            [value, ..] if !value.is_empty() => _ = grid.row(cells![name, value]),
            _ => {}
        }
    }
    page.section("What ran").about(Topic::Lead).table(grid);
}

fn server(Server { program, version, build_id }: &Server) -> String {
    match (version, build_id) {
        (Some(version), _) => format!("{program} {version}"),
        (None, Some(id)) => {
            format!(
                "{program}, build {} (its version was not read)",
                &id[..id.floor_char_boundary(BUILD_ID_DIGITS)]
            )
        }
        (None, None) => format!("{program} (its version was not read)"),
    }
}

fn load(setup: &Setup, detail: Detail) -> String {
    let Some(command) = setup.commands.first() else {
        return Vec::from_iter(setup.tools.iter().map(String::as_str)).join(", ");
    };
    let command = shortened(&command.join(" "), detail.rows(400));
    match setup.commands.len() - 1 {
        0 => command,
        others => format!("{command} (and {})", counted(others, "other command")),
    }
}

/// A label that differs between the runs has all its values.
fn labels(setup: &Setup, detail: Detail) -> String {
    let all = setup.labels.iter().filter(|(name, _)| !LOAD_LABELS.contains(&name.as_str()));
    let all = Vec::from_iter(all);
    let labels = all.chunk_by(|(one, _), (other, _)| one == other).map(|label| {
        format!("{}={}", label[0].0, Vec::from_iter(label.iter().map(|(_, value)| value.as_str())).join("|"))
    });
    shortened(&Vec::from_iter(labels).join(", "), detail.rows(400))
}
