//! A made-up server with stacks, whose every figure is known.

use crate::made::Made;
use hostprof_recording::{Entry, Frame, Module, Rows, Settings, Site, ThreadTick, Tick, WaitKind};

/// Would end a script, run one, clear a terminal, start a formula and split a folded stack.
pub const HOSTILE: &str = "=cmd()</script><img src=x onerror=alert(1)><!--\u{1b}[2J\u{7}\"';,\n@x";
/// How that must read.
pub const SHOWN: &str = r#"=cmd()</script><img src=x onerror=alert(1)><!--\u{1b}[2J\u{7}"';,\n@x"#;

/// Four threads do `rate` transactions a second. Each second they spend 1 s in `parse_query` and
/// 3 s waiting in a function named [`HOSTILE`], but second `stall` all goes to `checkpoint_stall`.
pub fn server(rate: f64, seconds: usize, stall: Option<usize>) -> Made {
    let rates = Vec::from_iter(
        (0..seconds).map(|at| if Some(at) == stall { 0.0 } else { rate + (at % 3) as f64 - 1.0 }),
    );
    let names = ["main", "parse_query", HOSTILE, "checkpoint_stall", "pthread_mutex_lock"];
    let site = Site { kind: WaitKind::Futex, process: "server".into(), ..Site::default() };
    let definitions = [
        Entry::Module(Module { path: "/bin/server".into(), build_id: None }),
        Entry::Frames(names.map(|name| Frame { module: 0, offset: 0, name: Some(name.into()) }).into()),
        Entry::Stacks(Rows(vec![[0, 0], [1, 1], [1, 2], [1, 3], [3, 4], [4, 4]])),
        Entry::Site(site.clone()),
        Entry::Site(site),
        Entry::Settings(Settings { at_us: 0, values: [(HOSTILE.into(), format!("{HOSTILE}{rate}"))].into() }),
    ];
    let ticks = (0..seconds).map(|at| {
        let threads = match Some(at) == stall {
            true => ThreadTick {
                waits: Rows(vec![[1, 4_000_000, 4]]),
                wait_stacks: Rows(vec![[1, 5, 1]]),
                ..ThreadTick::default()
            },
            false => ThreadTick {
                waits: Rows(vec![[0, 3_000_000, 100]]),
                wait_stacks: Rows(vec![[0, 4, 1]]),
                running: Rows(vec![[0, 1_000_000, 0]]),
                cpu_stacks: Rows(vec![[1, 10]]),
                ..ThreadTick::default()
            },
        };
        Entry::Tick(Tick { end_us: (at as u64 + 1) * 1_000_000, threads: Some(threads), ..Tick::default() })
    });
    Made::default()
        .run(&[("test", HOSTILE)], &rates)
        .with_windows(|window| window.clients = Some(4))
        .with_entries(definitions.into_iter().chain(ticks))
        .label("build", HOSTILE)
        .mark(HOSTILE, 3)
}
