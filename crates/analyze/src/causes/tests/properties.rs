//! What must hold of the accounting, whatever the server does.

use super::*;
use crate::budget::{Budget, Mechanism, Provenance};
use fastrand::Rng;

const MUTEX: &str = "pthread_mutex_lock open_table dispatch_command";

/// Its threads may be fewer than its clients, or busy for longer than they wait.
fn random_server(random: &mut Rng, is_at_fixed_rate: bool) -> Server {
    let mut server = Server::new(f64::from(random.u16(100..5000)), f64::from(random.u8(1..40)));
    server = server.awaits_clients(8.0 * random.f64()).runs(PARSES, 0.1 + random.f64());
    for _ in 0..random.u8(..6) {
        let (threads, count) = (0.01 + 3.0 * random.f64(), random.u64(1..2000));
        server = match random.u8(..8) {
            0 => server.waits(WaitKind::Futex, MUTEX, threads, count),
            1 => server
                .waits(WaitKind::Futex, MUTEX, threads, count)
                .behind(Behind::ALL[random.usize(..Behind::ALL.len())], threads / 2.0),
            2 => server.waits(WaitKind::FileRead, "pread buf_read_page dispatch_command", threads, count),
            3 => server.syncs("data/redo", "fsync ha_commit_trans dispatch_command", threads, count),
            4 => server.queues_behind(Rival::Process("gzip".into()), threads),
            5 => server.queues_behind(Rival::Target, threads),
            6 => server.runs("ssux_lock_impl::wr_wait buf_page_get dispatch_command", threads),
            _ => server.waits(WaitKind::Send, "send vio_write dispatch_command", threads, count),
        };
    }
    if is_at_fixed_rate { server.at_fixed_rate(0.02 * random.f64()) } else { server }
}

fn pairs() -> impl Iterator<Item = (Server, Server)> {
    let mut random = Rng::with_seed(1);
    (0..200).map(move |pair| {
        (random_server(&mut random, pair % 4 == 0), random_server(&mut random, pair % 4 == 0))
    })
}

fn budgets(servers: &[&Server]) -> Vec<Budget> {
    with_spans(servers, |runs| Budget::of_each(&Vec::from_iter(runs)))
}

fn difference(before: &Server, after: &Server) -> Difference {
    let budgets = budgets(&[before, after]);
    &budgets[1] - &budgets[0]
}

/// The time of one transaction as the load sees it.
fn seconds_each(Server { work, seconds, .. }: &Server) -> f64 {
    work.mean_latency_s.unwrap_or(work.clients.unwrap() * *seconds as f64 / work.ops)
}

#[track_caller]
fn assert_no_change(difference: &Difference) {
    assert!(
        difference.lines.values().all(|line| line.seconds.abs() < 1e-9 * difference.after),
        "{difference:#?}"
    );
}

#[test]
fn causes_add_up_to_the_change_that_the_load_saw() {
    for (before, after) in pairs() {
        let sum: f64 = difference(&before, &after).by_cause().values().sum();
        assert!((sum - (seconds_each(&after) - seconds_each(&before))).abs() < 1e-9, "{sum}");
    }
}

#[test]
fn a_run_against_itself_changes_nothing() {
    assert!(pairs().all(|(server, _)| server.against(&server).causes.is_empty()));
}

#[test]
fn swapping_the_sides_flips_every_sign() {
    for (one, other) in pairs() {
        let (forth, back) = (difference(&one, &other).lines, difference(&other, &one).lines);
        assert!(forth.keys().eq(back.keys()));
        assert!(forth.iter().all(|(key, line)| line.seconds == -back[key].seconds), "{forth:#?}{back:#?}");
    }
}

#[test]
fn idle_threads_change_no_cause() {
    for (server, _) in pairs() {
        let idle = server.clone().waits(WaitKind::Poll, AWAITS_CLIENT, 500.0, 0);
        let idle = idle.waits(WaitKind::FutexBitset, "pthread_cond_wait page_cleaner mysqld_main", 8.0, 8);
        assert_no_change(&difference(&server, &idle));
    }
}

#[test]
fn a_longer_run_or_a_repeat_changes_no_cause() {
    for (server, _) in pairs() {
        assert_no_change(&difference(&server, &server.clone().longer(3)));
        let once = budgets(&[&server]).remove(0);
        let mut twice = once.clone();
        twice += &once;
        assert_no_change(&(&twice - &once));
    }
}

#[test]
fn a_budget_survives_json_and_says_how_each_line_is_known() {
    let budget = budgets(&[&halved().waits(WaitKind::Futex, MUTEX, 2.0, 500)]).remove(0);
    let lines = budget.lines.iter().map(|(key, line)| (key.mechanism, line.provenance, line.seconds));
    let expected = [
        (Mechanism::Running, Provenance::Sampled, 2.0),
        (Mechanism::Waiting, Provenance::Measured, 8.0),
        (Mechanism::Outside, Provenance::Estimated, 6.0),
    ];
    assert_eq!(Vec::from_iter(lines), expected);
    assert_eq!(serde_json::from_str::<Budget>(&serde_json::to_string(&budget).unwrap()).unwrap(), budget);
}

#[test]
fn the_shares_that_are_shown_never_pass_the_whole() {
    for (before, after) in pairs() {
        let explanation = after.against(&before);
        let parts = explanation.causes.iter().flat_map(|cause| {
            let (work, queue) = cause.parts();
            [Some(work), queue].into_iter().flatten().filter_map(|part| cause.share_of(part))
        });
        assert!((parts.sum::<f64>() - 1.0).abs() < 1e-9, "{explanation:#?}");
        let found = explanation.findings.iter().map(|finding| finding.share);
        assert!(
            found.clone().all(|share| share > 0.0) && found.sum::<f64>() < 1.0 + 1e-9,
            "{explanation:#?}"
        );
    }
}
