//! `hostprof top`, under a private tmux server.

use crate::made::{Desk, assert_says};
use hostprof_testbed::servers::{Server, command};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const FEED: &str = env!("CARGO_BIN_EXE_hostprof-feed");
const MODES: &str = "#{alternate_on} #{cursor_flag} #{pane_current_command}";

/// A shell in a terminal of 80 by 24. Unlike bash, it does not mend the terminal's settings itself.
struct Tmux(Desk);

impl Tmux {
    fn start() -> Self {
        let tmux = Self(Desk::new());
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hostprof"), tmux.0.0.path().join("hostprof")).unwrap();
        tmux.run(&["new-session", "-d", "-x", "80", "-y", "24", "env -u SUDO_UID -u NO_COLOR sh"]);
        tmux.run(&["set", "status", "off"]);
        tmux.resize(80, 24);
        tmux
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.0.0.path().join("tmux"))
            .current_dir(self.0.0.path());
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn resize(&self, columns: u16, rows: u16) {
        self.run(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    fn enter(&self, line: &str) {
        self.run(&["send-keys", line, "Enter"]);
    }

    #[track_caller]
    fn wait_until(&self, is_ready: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p"]);
            if is_ready(&screen) {
                return screen;
            }
            assert!(start.elapsed() < Duration::from_secs(30), "the screen stayed:\n{screen}");
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> String {
        self.wait_until(|screen| screen.contains(text))
    }

    fn signal(&self, pid_file: &str, signal: nix::sys::signal::Signal) {
        let pid = std::fs::read_to_string(self.0.0.path().join(pid_file)).unwrap();
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.trim().parse().unwrap()), signal).unwrap();
    }

    #[track_caller]
    fn assert_restored(&self, status: &str) {
        self.wait_until(|_| self.run(&["display", "-p", MODES]).trim() == "0 1 sh");
        self.enter(r#"status=$?; [ "$(stty -g)" = "$settings" ] && echo "restored $status""#);
        self.wait_for(&format!("restored {status}"));
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_restored_on_any_exit() {
    use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM};
    let tmux = Tmux::start();
    tmux.enter("settings=$(stty -g); sleep 100 & echo $! >target");
    let start = || {
        let top = "./hostprof top --pid $(cat target) --no-bpf --interval 100ms --socket feed";
        tmux.enter(&format!("printf '\\033[H\\033[2J'; sh -c 'echo $$ >top; exec {top}'"));
        assert_says(&tmux.wait_for("THP"), "No locks: ");
        assert_says(&tmux.run(&["display", "-p", MODES]), "1 0 ");
    };
    for key in ["q", "C-c", "C-\\"] {
        start();
        tmux.run(&["send-keys", key]);
        tmux.assert_restored("0");
    }
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        start();
        tmux.signal("top", signal);
        tmux.assert_restored("0");
    }
    start();
    tmux.run(&["send-keys", "C-z"]);
    tmux.assert_restored(&(128 + SIGSTOP as i32).to_string());
    tmux.enter("fg");
    tmux.wait_for("THP");
    tmux.resize(12, 3);
    tmux.resize(170, 50);
    tmux.wait_for("rareq-sz");
    tmux.run(&["send-keys", "Space"]);
    tmux.wait_for("PAUSED");
    tmux.signal("target", SIGTERM);
    tmux.assert_restored("0");
    tmux.wait_for("sleep has exited");
}

#[test]
#[ignore = "needs root, tmux, MariaDB and sysbench"]
fn a_server_shows_its_throughput_and_the_lock_that_stalls_it() {
    let (tmux, server) = (Tmux::start(), Server::mariadb(&[]));
    server.sysbench_prepare(1, 1000);
    tmux.enter(&format!("./hostprof top --pid {} --socket feed", server.pid()));
    tmux.wait_for("No feed");
    let feed = |words: &[&str]| {
        let words = [FEED, "--socket", "feed"].iter().chain(words).map(|word| word.to_string());
        let mut feed = command(&Vec::from_iter(words));
        feed.current_dir(tmux.0.0.path()).stdout(Stdio::null()).spawn().unwrap()
    };
    let load = server.sysbench("oltp_update_non_index", &["--threads=4", "--time=60"]);
    let mut load = feed(&Vec::from_iter(["--"].into_iter().chain(load.iter().map(String::as_str))));
    let screen = tmux.wait_until(|screen| screen.contains(" tps ") && screen.contains("µs"));
    for part in ["top: mariadbd", "per tx", "cpu ", "waits/s", "w_await", "%util", "khugepaged", "q quits"] {
        assert_says(&screen, part);
    }
    let mut holder =
        server.client("FLUSH TABLES WITH READ LOCK; DO SLEEP(60)").stderr(Stdio::null()).spawn().unwrap();
    let threads_of = |screen: &str, name: &str| {
        screen
            .lines()
            .find_map(|line| line.strip_prefix(name))?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    let holds_all = |threads: Option<f64>| threads.is_some_and(|threads| (threads - 4.0).abs() < 0.2);
    tmux.wait_until(|screen| {
        ["lock ", "metadata lock", "UPDATE sbtest? SET c = ? WHERE id = ?"]
            .iter()
            .all(|name| holds_all(threads_of(screen, name)))
    });
    tmux.wait_for("[mariadb] DO sleep(?)");
    assert!(feed(&["mark", "\u{1b}[2J</script>"]).wait().unwrap().success());
    assert_says(&tmux.wait_for("[2J</script>"), "top: mariadbd");
    let sleeper = server.sql("SELECT id FROM information_schema.processlist WHERE info LIKE 'DO %'");
    server.sql(&format!("KILL QUERY {}", sleeper.trim()));
    let words = |screen: &str| screen.split_whitespace().collect::<Vec<_>>().join(" ");
    let screen =
        tmux.wait_until(|screen| words(screen).contains("on sbtest?, blocked by a session of mariadb"));
    assert!(!words(&screen).contains("ran KILL"), "{screen}");

    tmux.run(&["send-keys", "q"]);
    tmux.wait_until(|screen| !screen.contains("q quits"));
    tmux.enter(&format!("./hostprof top --pid {} --socket other --hide-names", server.pid()));
    assert!(!tmux.wait_for("UPDATE table_").contains("sbtest"));
    drop(server);
    let _ = (holder.wait(), load.wait());
}

#[test]
fn a_pipe_is_refused() {
    assert_says(&Desk::new().error(&format!("top --pid {}", std::process::id())), "needs a terminal");
}
