//! What must hold of every database server.

use crate::fixture::*;
use hostprof_testbed::servers::Server;

impl Desk {
    pub fn record_load(&self, server: &Server, load: &[String]) -> Recorded {
        self.record(&format!("--pid {}", server.pid()), load)
    }

    /// Asserts that the server's threads, all asleep before the recording began, are idle.
    #[track_caller]
    pub fn assert_idle(&self, pid: u32) {
        let run = self.record(&format!("--duration 1.5s --pid {pid}"), NO_COMMAND);
        let (report, all) = (&run.report, run.report.all_classes());
        // Housekeeping threads can meet at a lock, and wait there for one that needs a CPU or the disk.
        // One idle thread taken for a waiter would add a second and a half.
        let housekeeping: f64 = ["runqueue", "disk", "fsync"].map(|class| report.class(class)).iter().sum();
        let contended = report.class("lock") + report.class("allocator");
        assert!(contended < 0.02 + housekeeping, "{}", report.longest_waits());
        assert!(report.class("idle") > 0.9 * all, "{}", report.longest_waits());
        assert!(report.seconds(|wait| wait.stack.is_empty()) < 0.02 * all, "{}", report.longest_waits());
        assert_within(2.0, all, run.thread_seconds_by_proc(), "thread seconds");
    }

    /// `client` fetches a large result, and nobody reads what it prints.
    #[track_caller]
    pub fn assert_a_slow_reader_is_network(&self, server: &Server, client: &std::process::Command) {
        let mut slow = self.command("sh");
        slow.args(["-c", r#""$@" | { head -c 1; echo reading; sleep 600; }"#, "sh"]);
        let slow = self.spawn(slow.arg(client.get_program()).args(client.get_args()));
        slow.wait_to_say("reading");
        let report = self.record(&format!("--duration 1s --pid {}", server.pid()), NO_COMMAND).report;
        assert!(report.class("network") > 0.7, "{}", report.longest_waits());
    }

    /// Records while each waiter waits for what its holder has taken. With `is_early`, the waits
    /// begin before the recording. Gives the waits for locks that fill it.
    pub fn blocked(&self, server: &Server, sessions: &Sessions, is_early: bool) -> Vec<Wait> {
        let spawn =
            |statements: [&str; 2]| statements.map(|statement| self.spawn(&mut server.client(statement)));
        let count = |query| wait_until(|| server.sql(query) == "2", || query.into());
        let _holders = spawn(sessions.holders);
        count(sessions.count_holding);
        let early = is_early.then(|| (spawn(sessions.waiters), count(sessions.count_waiting)));
        let recorder = self.start(&format!("--pid {}", server.pid()), NO_COMMAND);
        let _waiters = early.unwrap_or_else(|| (spawn(sessions.waiters), count(sessions.count_waiting)));
        std::thread::sleep(std::time::Duration::from_secs(1));
        recorder.signal(nix::sys::signal::Signal::SIGINT);
        let report = self.finish(recorder).report;
        let waits = report.waits(|wait| wait.class == "lock" && wait.role == "request" && wait.seconds > 0.9);
        assert_eq!(waits.len(), 2, "{}", report.longest_waits());
        waits
    }
}

/// Statements that take and wait for a row lock and a table lock, and queries that see them do it.
pub struct Sessions {
    pub holders: [&'static str; 2],
    pub waiters: [&'static str; 2],
    pub count_holding: &'static str,
    pub count_waiting: &'static str,
}

impl Report {
    /// One cause of its budget.
    #[track_caller]
    pub fn cause(&self, name: &str) -> &serde_json::Value {
        let mut causes = self.0["budget"]["causes"].as_array().unwrap().iter();
        causes
            .find(|cause| cause["cause"] == name)
            .unwrap_or_else(|| panic!("no {name} in {}", self.0["budget"]))
    }
}

impl Recorded {
    /// Against the rates that the benchmark printed after this text. Its closing figure covers a
    /// slightly different time, which matters in a run this short.
    #[track_caller]
    pub fn assert_throughput_is_the_mean_after(&self, text: &str) {
        let reports =
            self.output.lines().filter(|line| line.starts_with("[ ") || line.starts_with("progress:"));
        let rates: Vec<f64> =
            reports.filter_map(|line| line.split_once(text)?.1.split(' ').next()?.parse().ok()).collect();
        let mean = rates.iter().sum::<f64>() / rates.len() as f64;
        assert_within(2.0, self.report.number("/throughput/mean"), mean, "throughput");
    }

    /// True of a target that starts and ends few threads.
    pub fn thread_seconds_by_proc(&self) -> f64 {
        self.total("target.threads")
    }

    #[track_caller]
    pub fn assert_cpu_agrees_with_proc(&self) {
        assert_within(10.0, self.report.class("cpu"), self.cpu_seconds_by_proc(), "CPU seconds");
    }

    /// For a target that takes many page faults, whose time is the allocator's or memory's.
    #[track_caller]
    pub fn assert_running_agrees_with_proc(&self) {
        let running = |class| self.report.class(class) - self.report.seconds(|wait| wait.class == class);
        let running = ["cpu", "memory", "allocator"].map(running).iter().sum();
        assert_within(10.0, running, self.cpu_seconds_by_proc(), "seconds running");
    }

    fn cpu_seconds_by_proc(&self) -> f64 {
        (self.total("target.cpu_user") + self.total("target.cpu_system")) / 1e6
    }

    /// The mean number of request threads, which is lower while the clients connect.
    #[track_caller]
    pub fn assert_request_threads(&self, threads: f64) {
        let report = &self.report;
        let seconds: f64 =
            report.0["request_seconds"].as_object().unwrap().values().flat_map(|it| it.as_f64()).sum();
        assert_within(25.0, seconds / report.number("/duration_s"), threads, "request threads");
    }

    #[track_caller]
    pub fn assert_lock_stacks_are_complete(&self) {
        let complete = self.report.number("/complete_lock_stacks");
        println!("complete lock stacks: {complete:.4} of {:.2} s", self.report.class("lock"));
        assert!(complete >= 0.98 && self.report.class("lock") > 0.5, "{}", self.report.longest_waits());
    }

    /// The locks that take a tenth of lock time or more.
    pub fn top_locks(&self) -> Vec<&str> {
        let locks = self.report.0["locks"].as_array().unwrap().iter();
        let top = locks.filter(|lock| lock["seconds"].as_f64().unwrap() > 0.1 * self.report.class("lock"));
        top.map(|lock| lock["name"].as_str().unwrap()).collect()
    }
}
