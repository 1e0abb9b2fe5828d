//! What is named, and what is not, where more than one thing moved.

use super::*;

const SORTS: &str = "filesort dispatch_command do_command";

#[test]
fn a_neighbour_that_keeps_its_part_of_a_longer_queue_is_not_named() {
    let queueing = |server: Server, threads: f64| {
        server
            .queues_behind(Rival::Target, threads * 0.6)
            .queues_behind(Rival::Process("agent".into()), threads * 0.4)
    };
    let before = queueing(Server::new(1000.0, 4.0).awaits_clients(2.0).runs(PARSES, 1.0), 1.0);
    let after = queueing(Server::new(1000.0, 16.0).awaits_clients(2.0).runs(PARSES, 1.0), 13.0);
    let themes = after.against(&before).findings.into_iter().map(|it| it.theme);
    assert_eq!(Vec::from_iter(themes), [Theme::CpuQueue]);
}

#[test]
fn a_new_neighbour_answers_for_the_queue_on_the_cpus_that_it_leaves() {
    let before =
        Server::new(1000.0, 8.0).awaits_clients(4.0).runs(PARSES, 2.0).queues_behind(Rival::Target, 2.0);
    let after =
        Server::new(500.0, 8.0).awaits_clients(2.0).runs(PARSES, 1.0).queues_behind(Rival::Target, 3.2);
    let explanation = after.queues_behind(Rival::Process("hog".into()), 1.8).against(&before);
    let first = &explanation.causes[0];
    assert!(first.cause == Cause::Neighbour && (first.change - 7.2e-3).abs() < 1e-6, "{explanation:#?}");
}

#[test]
fn new_work_is_found_though_the_run_came_out_faster() {
    let after = Server::new(1250.0, 4.0).awaits_clients(2.25).runs(PARSES, 1.25).runs(SORTS, 0.5);
    let explanation = after.against(&usual());
    assert!(explanation.after < explanation.before);
    let [sorting] = &explanation.contrary[..] else { panic!("{explanation:#?}") };
    assert_eq!(sorting.theme, Theme::Activity(Activity::Sorting));
    assert!((sorting.change - 0.4e-3).abs() < 1e-6, "{sorting:#?}");
}

/// The times are the milliseconds of one transaction, of which the generator's are part of the client's.
fn timed(working: f64, client: f64, generator: f64) -> Server {
    let rate = 4000.0 / (working + client);
    let threads = |ms: f64| ms * rate / 1000.0;
    let server = Server::new(rate, 4.0).awaits_clients(threads(client));
    let server = server.runs(PARSES, threads(working / 3.0)).runs(SORTS, threads(working / 3.0));
    server.runs("do_command", threads(working / 3.0)).generator(4, threads(generator), Rival::Target, 0.0)
}

#[test]
fn a_slower_host_slows_the_generator_too() {
    let before = timed(3.0, 1.0, 0.5);
    let speed = timed(3.6, 1.2, 0.6).against(&before).host_speed.unwrap();
    assert!((speed.server - 0.2).abs() < 0.01 && (speed.generator - 0.2).abs() < 0.01, "{speed:?}");
    assert!(timed(3.6, 1.0, 0.5).against(&before).host_speed.is_none());
}

#[test]
fn a_longer_round_trip_is_neither_the_host_nor_the_generator_though_both_use_more_cpu() {
    let explanation = timed(3.6, 5.0, 0.7).against(&timed(3.0, 1.0, 0.5));
    assert!(explanation.host_speed.is_none());
    explanation.assert_advises(Advice::RecordClient);
    timed(3.0, 3.0, 2.5).against(&timed(3.0, 1.0, 0.5)).assert_advises(Advice::MoveClient);
}
