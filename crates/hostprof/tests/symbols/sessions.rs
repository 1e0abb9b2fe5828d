//! Statements and sockets, read from the memory of real servers.

use crate::fixture::symbolizer;
use hostprof_symbols::{Session, SessionLayout};
use hostprof_testbed::servers::{Kind, Server, command};
use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

fn thread_pointer(tid: u32) -> Option<u64> {
    let thread = Pid::from_raw(tid as i32);
    ptrace::seize(thread, ptrace::Options::empty()).ok()?;
    ptrace::interrupt(thread).ok()?;
    waitpid(thread, Some(WaitPidFlag::__WALL)).ok()?;
    #[cfg(target_arch = "x86_64")]
    let pointer = ptrace::getregs(thread).ok().map(|registers| registers.fs_base);
    #[cfg(target_arch = "aarch64")]
    #[allow(unsafe_code)]
    let pointer = {
        const NT_ARM_TLS: usize = 0x401;
        let mut pointer = 0_u64;
        let mut buffer = nix::libc::iovec { iov_base: (&raw mut pointer).cast(), iov_len: 8 };
        // SAFETY: The kernel writes at most the buffer's 8 bytes.
        let result =
            unsafe { nix::libc::ptrace(nix::libc::PTRACE_GETREGSET, tid, NT_ARM_TLS, &raw mut buffer) };
        (result == 0).then_some(pointer)
    };
    ptrace::detach(thread, None).ok()?;
    pointer
}

struct Reader {
    pid: u32,
    layout: SessionLayout,
    thread_pointers: HashMap<u32, Option<u64>>,
}

impl Reader {
    fn of(server: &Server) -> Self {
        let layout = symbolizer().session_layout(server.pid()).unwrap().unwrap();
        Self { pid: server.pid(), layout, thread_pointers: HashMap::new() }
    }

    /// Of the server's threads and child processes.
    fn sessions(&mut self) -> Vec<(u32, Session)> {
        let children = Command::new("pgrep").args(["-P", &self.pid.to_string()]).output().unwrap().stdout;
        let tasks = fs::read_dir(format!("/proc/{}/task", self.pid)).unwrap();
        let tasks = tasks.map(|task| task.unwrap().file_name().into_string().unwrap());
        let tids = tasks.chain(children.lines().map(Result::unwrap)).map(|tid| tid.parse().unwrap());
        tids.filter_map(|tid| {
            let pointer = (*self.thread_pointers.entry(tid).or_insert_with(|| thread_pointer(tid)))?;
            Some((tid, self.layout.read(tid, pointer)?))
        })
        .collect()
    }

    /// Waits until one thread shows this text, and returns its client's TCP port.
    fn port_of(&mut self, text: &str, is_last: bool) -> Option<u16> {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let sessions = self.sessions();
            let mut matching =
                sessions.iter().filter(|(_, s)| s.text == text.as_bytes() && s.is_last == is_last);
            if let Some((tid, session)) = matching.next() {
                assert_eq!(matching.next(), None, "a second thread shows {text}");
                return peer_port(*tid, session.socket.unwrap());
            }
            let seen: Vec<_> =
                sessions.iter().map(|(_, s)| (s.text.escape_ascii().to_string(), s.is_last)).collect();
            assert!(Instant::now() < deadline, "no thread shows {text}: {seen:?}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn peer_port(tid: u32, descriptor: u32) -> Option<u16> {
    let link = fs::read_link(format!("/proc/{tid}/fd/{descriptor}")).unwrap();
    let inode = link.to_str().unwrap().strip_prefix("socket:[").unwrap().trim_end_matches(']');
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let fields = table
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()))
        .find(|fields| fields[9] == inode)?;
    u16::from_str_radix(fields[2].split_once(':').unwrap().1, 16).ok()
}

/// A server's own client, which takes one statement after another.
struct Client(Child);

impl Client {
    fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn send(&mut self, statement: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{statement};").unwrap();
    }

    fn ask(&mut self, statement: &str) -> String {
        self.send(statement);
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A directory with `key.pem`, which also holds the certificate.
fn certificate(owner: &str) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let script = format!(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem \
         && cat certificate.pem >> key.pem && chmod 600 key.pem && chown -R {owner} ."
    );
    assert!(
        Command::new("sh").args(["-c", &script]).current_dir(&directory).output().unwrap().status.success()
    );
    directory
}

fn check_mysql(start: impl Fn(&[&str]) -> Server, kind: Kind, pooled: bool) {
    let keys = certificate("root");
    let key = keys.path().join("key.pem");
    let tls = [format!("--ssl-key={}", key.display()), format!("--ssl-cert={}", key.display())];
    let handling = if pooled {
        "--thread-handling=pool-of-threads"
    } else {
        "--thread-handling=one-thread-per-connection"
    };
    let server = start(&[&tls[0], &tls[1], handling]);
    let mut reader = Reader::of(&server);
    server.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)");
    server.sql("CREATE PROCEDURE p() UPDATE t SET v = 3 WHERE id = 1");
    let connect = || {
        let (program, tls) =
            if kind == Kind::MySql { ("mysql", "--ssl-mode=REQUIRED") } else { ("mariadb", "--ssl") };
        let port = format!("-P{}", server.port());
        let options = ["--no-defaults", "-NBn", "-uroot", "-h127.0.0.1", &port, tls, "sbtest"];
        let mut client = Client::start(Command::new(kind.program(program)).args(options));
        assert!(client.ask("SHOW STATUS LIKE 'Ssl_version'").contains("TLS"));
        let host = client.ask("SELECT host FROM information_schema.processlist WHERE id = CONNECTION_ID()");
        (client, host.split_once(':').unwrap().1.parse().ok())
    };

    let (mut holder, port) = connect();
    holder.send("BEGIN");
    let locking = "SELECT v FROM t WHERE id = 1 FOR UPDATE";
    holder.ask(locking);
    if !pooled {
        assert_eq!(reader.port_of(locking, true), port);
    }
    let mut waiters = Vec::new();
    for (sent, running) in [
        ("UPDATE t SET v = 2 WHERE id = 1", "UPDATE t SET v = 2 WHERE id = 1"),
        ("CALL p()", "UPDATE t SET v = 3 WHERE id = 1"),
        ("PREPARE s FROM 'DELETE FROM t WHERE id = 1'; EXECUTE s", "DELETE FROM t WHERE id = 1"),
    ] {
        let (mut waiter, port) = connect();
        waiter.send(sent);
        assert_eq!(reader.port_of(running, false), port);
        waiters.push(waiter);
    }

    let prepared = "UPDATE t SET v = 4 WHERE id = ?";
    let script = server.directory().join("script.lua");
    let event = format!(
        "function event() local s = sysbench.sql.driver():connect():prepare('{prepared}') \
         local id = s:bind_create(sysbench.sql.type.INT) s:bind_param(id) id:set(1) s:execute() end"
    );
    fs::write(&script, event).unwrap();
    waiters.push(Client::start(&mut command(&server.sysbench(script.to_str().unwrap(), &["--events=1"]))));
    let running = if kind == Kind::MySql { prepared.replace('?', "1") } else { prepared.into() };
    assert_eq!(reader.port_of(&running, false), None);
    if pooled {
        // A worker that has let go of a session must not go on showing it.
        assert_eq!(reader.sessions().iter().filter(|(_, session)| session.socket.is_some()).count(), 4);
    }
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn mariadb_shows_running_and_last_statements() {
    check_mysql(Server::mariadb, Kind::MariaDb, false);
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn mariadb_shows_statements_under_its_thread_pool() {
    check_mysql(Server::mariadb, Kind::MariaDb, true);
}

#[test]
#[ignore = "needs root, MySQL and sysbench"]
fn stripped_mysql_shows_running_and_last_statements() {
    check_mysql(|options| Server::stripped(Kind::MySql, options), Kind::MySql, false);
}

fn check_postgres(start: impl Fn(&[&str]) -> Server, kind: Kind) {
    let keys = certificate("nobody");
    let key = keys.path().join("key.pem");
    let tls = [format!("--ssl_key_file={}", key.display()), format!("--ssl_cert_file={}", key.display())];
    let server = start(&["--ssl=on", &tls[0], &tls[1]]);
    let mut reader = Reader::of(&server);
    server.sql("CREATE TABLE t AS SELECT 1 AS v");
    server.sql("CREATE PROCEDURE p() LANGUAGE SQL AS 'UPDATE t SET v = 3'");
    let connect = || {
        let address = format!("host=127.0.0.1 port={} user=postgres sslmode=require", server.port());
        let mut client = Client::start(Command::new(kind.program("psql")).args(["-XAtq", &address]));
        let port = client.ask("SELECT inet_client_port()").parse().ok();
        (client, port)
    };

    let (mut holder, port) = connect();
    holder.send("BEGIN");
    holder.ask("SELECT v FROM t FOR UPDATE");
    assert_eq!(reader.port_of("SELECT v FROM t FOR UPDATE;", true), port);
    let (mut waiter, port) = connect();
    waiter.send("CALL p()");
    assert_eq!(reader.port_of("CALL p();", false), port);

    let script = server.directory().join("script.sql");
    fs::write(&script, "\\set v 4\nUPDATE t SET v = :v;").unwrap();
    let pgbench = server.pgbench(&["-M", "prepared", "-t", "1", "-f", script.to_str().unwrap()]);
    let _prepared = Client::start(&mut command(&pgbench));
    assert_eq!(reader.port_of("UPDATE t SET v = $1;", false), None);
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn postgresql_shows_running_and_last_statements() {
    check_postgres(Server::postgres, Kind::Postgres);
}

#[test]
#[ignore = "needs root and PostgreSQL 18"]
fn stripped_postgresql_18_shows_running_and_last_statements() {
    check_postgres(|options| Server::stripped(Kind::Postgres18, options), Kind::Postgres18);
}

const REDIS_OPTIONS: [&str; 4] = ["--enable-debug-command", "yes", "--io-threads", "2"];

fn check_redis(server: &Server) {
    let mut reader = Reader::of(server);
    assert_eq!(reader.sessions(), []);
    let mut client = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    client.write_all(b"DEBUG SLEEP 60\r\n").unwrap();
    assert_eq!(reader.port_of("debug", false), Some(client.local_addr().unwrap().port()));
}

#[test]
#[ignore = "needs root and Redis"]
fn only_the_main_thread_of_redis_shows_its_command() {
    check_redis(&Server::redis(&REDIS_OPTIONS));
}

#[test]
#[ignore = "needs root and Valkey"]
fn only_the_main_thread_of_stripped_valkey_shows_its_command() {
    check_redis(&Server::stripped(Kind::Valkey, &REDIS_OPTIONS));
}

#[test]
fn another_program_has_no_layout() {
    assert_eq!(symbolizer().session_layout(std::process::id()), None);
}
