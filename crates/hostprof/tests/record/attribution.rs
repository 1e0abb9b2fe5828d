//! Time goes to the lock, file, neighbour or library that took it, whatever came before.

use crate::fixture::*;
use hostprof_recording::{Rival, Rows, Site, ThreadTick, WaitKind};
use hostprof_testbed::servers::Server;

fn attribution(arguments: &str) -> Recorded {
    let desk = Desk::new();
    desk.compile("attribution", "");
    desk.record("--exact", &Vec::from_iter(["./attribution"].into_iter().chain(arguments.split(' '))))
}

/// The seconds asleep and the waits ended at the sites that pass the test.
fn waits_at(run: &Recorded, test: impl Fn(&Site) -> bool) -> (f64, f64) {
    let rows = run.recording.threads.iter().flat_map(|tick| tick.waits.0);
    let rows = rows.filter(|row| test(&run.recording.sites[row[0] as usize]));
    rows.fold((0.0, 0.0), |(seconds, count), row| (seconds + row[1] as f64 / 1e6, count + row[2] as f64))
}

fn is_on(site: &Site, file: &str) -> bool {
    site.file.as_ref().is_some_and(|path| path.ends_with(file))
}

fn seconds_behind(run: &Recorded, rows: fn(&ThreadTick) -> &Rows<2>, test: impl Fn(&Rival) -> bool) -> f64 {
    let rows = run.recording.threads.iter().flat_map(|tick| rows(&tick).to_vec());
    rows.filter(|row| test(&run.recording.rivals[row[0] as usize])).map(|row| row[1] as f64 / 1e6).sum()
}

#[test]
#[ignore = "needs root and gcc"]
fn a_hot_lock_is_named_after_hundreds_of_cold_ones() {
    let run = attribution("locks 1.5");
    let seconds = run.report.lock("hot_lock")["seconds"].as_f64().unwrap();
    assert_within(10.0, seconds, run.printed("hot_lock"), "the hot lock");
    assert!(run.total("hostprof.pooled_waits") > 0.0);
}

#[test]
#[ignore = "needs root and gcc"]
fn a_hot_file_is_named_among_hundreds_of_short_lived_ones() {
    let run = attribution("files 1.5");
    let (_, syncs) = waits_at(&run, |site| site.kind == WaitKind::Sync && is_on(site, "/hot.wal"));
    assert_within(10.0, syncs, run.printed("hot.wal"), "syncs of the hot file");
    assert!(run.recording.sites.len() < 200, "{} sites", run.recording.sites.len());
}

#[test]
#[ignore = "needs root and gcc"]
fn stacks_and_locks_are_named_after_the_main_thread_has_exited() {
    let run = attribution("main-exits 1");
    let seconds =
        run.report.seconds(|wait| wait.lock.as_deref() == Some("hot_lock") && wait.passes("orphan"));
    assert_within(10.0, seconds, run.printed("hot_lock"), "the hot lock");

    let desk = Desk::new();
    desk.compile("attribution", "");
    let target = desk.shell("exec ./attribution main-exits 600");
    let state = || procfs::process::Process::new(target.pid() as i32).unwrap().stat().unwrap().state;
    wait_until(|| state() == 'Z', || target.output());
    let report = desk.record(&format!("--duration 1s --pid {}", target.pid()), NO_COMMAND).report;
    assert!(
        report.seconds(|wait| wait.lock.is_some() && wait.passes("orphan")) > 0.1,
        "{}",
        report.longest_waits()
    );
}

#[test]
#[ignore = "needs root and gcc"]
fn libraries_that_take_turns_at_one_address_each_get_their_own_time() {
    let desk = Desk::new();
    for name in ["brief", "long"] {
        desk.compile("plugin", &format!("-shared -fPIC -DNAME=in_{name} && mv plugin {name}.so"));
    }
    desk.compile("attribution", "");
    let run = desk.record("", &["./attribution", "libraries", "3"]);
    for (function, slack) in [("in_brief", 35.0), ("in_long", 15.0)] {
        let seconds = sum_of(&run.report.0["functions"], |row| row["function"] == function);
        assert_within(slack, seconds, run.printed(function), function);
    }
}

#[test]
#[ignore = "needs root and gcc"]
fn a_few_threads_wait_behind_one_another_only_while_one_of_them_runs() {
    let desk = Desk::new();
    desk.compile("attribution", "&& cp attribution backup");
    let _neighbour = desk.shell("exec taskset 1 ./backup busy 600 1");
    for threads in [2, 3, 12] {
        let run = desk.record("", &["taskset", "1", "./attribution", "busy", "1", &threads.to_string()]);
        let own = f64::from(threads - 1) * run.printed("running");
        let behind =
            |is_own| seconds_behind(&run, |tick| &tick.rivals, |it| (*it == Rival::Target) == is_own);
        // The kernel leaves stolen time out of a thread's own.
        let stolen = f64::from(threads - 1) * run.total("host.cpu_steal") / 1e6;
        let (ours, all) = (behind(true), run.report.class("runqueue"));
        assert!((ours - ours.clamp(own, own + stolen)).abs() < 0.05 * all, "{ours} against {own}, of {all}");
        assert_within(5.0, ours + behind(false), all, "behind anyone");
    }
}

#[test]
#[ignore = "needs root and gcc"]
fn a_hog_is_named_after_hundreds_of_brief_neighbours_and_also_where_it_delays_the_load() {
    let desk = Desk::new();
    desk.compile("attribution", "&& cp attribution hog && cp attribution load");
    let target = desk.shell("exec taskset 1 ./attribution busy 600 1");
    let _neighbours = desk.shell(
        "for n in $(seq 250); do ln -s /bin/true brief$n; done; until [ -e go ]; do sleep 0.05; done
         taskset -p 1 $$; for n in $(seq 250); do ./brief$n; done; touch ready; exec ./hog busy 600 1",
    );
    let load = "touch go; until [ -e ready ]; do sleep 0.05; done; exec taskset 1 ./load busy 1.5 1";
    let run = desk.record(&format!("--pid {}", target.pid()), &["sh", "-c", load]);
    // The three share the CPU equally, so the hog ran for as long as the load did.
    let is_hog = |rival: &Rival| *rival == Rival::Process("hog".into());
    assert_within(30.0, seconds_behind(&run, |tick| &tick.rivals, is_hog), run.printed("running"), "target");
    assert_within(
        30.0,
        seconds_behind(&run, |tick| &tick.client_rivals, is_hog),
        run.printed("running"),
        "load",
    );
}

#[test]
#[ignore = "needs root and gcc"]
fn asynchronous_reads_in_flight_are_told_from_idling_in_the_same_syscall() {
    let desk = Desk::new();
    desk.compile("async_io", "");
    for interface in ["libaio", "io_uring", "registered"] {
        let run = desk.record("", &["./async_io", interface]);
        let (idle, _) = waits_at(&run, |site| site.in_flight == Some(false));
        assert_within(10.0, idle, 1.0, interface);
        let (_, all) = waits_at(&run, |site| site.kind == WaitKind::Aio);
        let (_, reads) = waits_at(&run, |site| {
            site.in_flight == Some(true) && (interface == "libaio" || is_on(site, "/table"))
        });
        assert!(all > 5.0, "{interface}: {all} waits");
        assert_within(5.0, reads, all - 1.0, interface);
    }
}

/// Each exec takes four sites, of the 4,096 at most that there are.
fn records_as_if_fresh_after(execs: u32, options: &str, seconds: &str) {
    let desk = Desk::new();
    desk.compile("churn", "");
    let recorder =
        desk.start(&format!("--interval 250ms {options}"), &["./churn", seconds, &execs.to_string()]);
    while execs > 10_000 && !recorder.output().contains("rounds") {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    let run = desk.finish(recorder);
    let rounds = run.printed("rounds");
    assert_within(5.0, run.report.lock("late_lock")["count"].as_f64().unwrap(), rounds, "waits on the lock");
    assert_within(
        5.0,
        waits_at(&run, |site| is_on(site, "/late.wal") && site.kind == WaitKind::Sync).1,
        run.printed("syncs"),
        "syncs",
    );
    let (_, waits) = waits_at(&run, |site| site.kind != WaitKind::Sync);
    let percent = if run.report.number("/traced_share") < 1.0 { 3.0 } else { 0.5 };
    assert_within(percent, waits, run.printed("sleeps"), "all other waits");
    let in_use = run.recording.series("hostprof.wait_sites", "").unwrap();
    let last = run.recording.ticks().end;
    assert!(run.recording.total(in_use, last - 1..last).unwrap().sum < 2200.0);
}

#[test]
#[ignore = "needs root and gcc"]
fn new_locks_and_files_are_named_after_execs_that_fill_the_sites_several_times() {
    records_as_if_fresh_after(4000, "--exact", "3");
}

#[test]
#[ignore = "slow: needs root and gcc"]
fn new_locks_and_files_are_named_after_100_000_execs() {
    // The execs are traced in slices, so the first second after them is an estimate.
    records_as_if_fresh_after(100_000, "", "30");
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn postgresql_keeps_its_wait_events_and_files_after_it_has_run_2000_programs() {
    let (desk, server) = (Desk::new(), Server::postgres(&[]));
    let recorder = desk.start(&format!("--pid {}", server.pid()), NO_COMMAND);
    server.sql(
        "do $$ begin for n in 1..2000 loop copy (select where false) to program 'true'; end loop; end $$",
    );
    server.sql("create table t as select 1; select pg_sleep(0.3)");
    server.sql("checkpoint; select pg_sleep(0.3)");
    recorder.signal(nix::sys::signal::Signal::SIGINT);
    let run = desk.finish(recorder);
    let events =
        Vec::from_iter(run.recording.site_names.values().filter_map(|name| name.wait_event.as_deref()));
    assert!(events.contains(&"Timeout:PgSleep"), "{events:?}");
    assert!(waits_at(&run, |site| site.kind == WaitKind::Sync && is_on(site, "/pg_control")).1 > 0.0);
    assert!(run.recording.sites.len() < 500, "{} sites", run.recording.sites.len());
}
