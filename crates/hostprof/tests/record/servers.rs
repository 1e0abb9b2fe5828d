//! What must hold of every database server.

use crate::fixture::*;
use hostprof_testbed::servers::Server;

impl Desk {
    pub fn record_load(&self, server: &Server, load: &[String]) -> Run {
        self.record(&format!("--pid {}", server.pid()), load)
    }

    /// Asserts that the server's threads, all asleep before the recording began, are idle.
    #[track_caller]
    pub fn assert_idle(&self, pid: u32) {
        let run = self.record(&format!("--duration 1.5s --pid {pid}"), NO_COMMAND);
        let (report, all) = (&run.report, run.report.all_classes());
        // Threads that wake at one instant can meet at a mutex, and wait there for a CPU.
        let contended = report.class("lock") + report.class("allocator");
        assert!(contended < 0.005 + report.class("runqueue"), "{}", report.longest_waits());
        assert!(report.class("idle") > 0.9 * all, "{}", report.longest_waits());
        assert!(report.seconds(|wait| wait.stack.is_empty()) < 0.02 * all, "{}", report.longest_waits());
        assert_within(2.0, all, run.thread_seconds_by_proc(), "thread seconds");
    }

    /// Records while `waiter` waits for what `holder` has taken and keeps for a few seconds.
    /// Gives the longest wait of class `lock`, which must fill the recording.
    #[track_caller]
    pub fn blocked(&self, server: &Server, holder: &str, is_held: &str, waiter: &str) -> Wait {
        let holder = self.spawn(&mut server.client(holder));
        wait_until(|| server.sql(is_held) == "1", || holder.output());
        let recorder = self.start(&format!("--pid {}", server.pid()), NO_COMMAND);
        let began = std::time::Instant::now();
        let waiter = self.spawn(&mut server.client(waiter));
        std::thread::sleep(std::time::Duration::from_secs(1));
        recorder.signal(nix::sys::signal::Signal::SIGINT);
        let waited = began.elapsed().as_secs_f64();
        let report = self.finish(recorder).report;
        drop((holder, waiter));
        let wait = report.waits(|wait| wait.class == "lock").into_iter().next();
        let fills = |wait: &Wait| wait.role == "request" && (0.6..1.3).contains(&(wait.seconds / waited));
        wait.filter(fills).unwrap_or_else(|| panic!("{}", report.longest_waits()))
    }
}

impl Run {
    /// True of a target that starts and ends few threads.
    pub fn thread_seconds_by_proc(&self) -> f64 {
        self.total("target.threads")
    }

    /// The CPU time in /proc. Some of it is counted as the allocator's or as memory's.
    #[track_caller]
    pub fn assert_cpu_agrees_with_proc(&self) {
        let by_proc = (self.total("target.cpu_user") + self.total("target.cpu_system")) / 1e6;
        assert_within(10.0, self.report.class("cpu"), by_proc, "CPU seconds");
    }

    /// Of a run in which all clients keep a request in flight or think.
    #[track_caller]
    pub fn assert_request_threads(&self, threads: f64) {
        let report = &self.report;
        let seconds: f64 =
            report.0["request_seconds"].as_object().unwrap().values().flat_map(|it| it.as_f64()).sum();
        assert_within(15.0, seconds / report.number("/duration_s"), threads, "request threads");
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
