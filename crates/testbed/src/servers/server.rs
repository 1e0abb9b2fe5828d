//! One running server.

use super::commands::{command, output_of, owned};
use super::kind::{Kind, PARENT_DIRECTORY};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const LONGEST_START: Duration = Duration::from_secs(90);

/// A running server, killed when dropped.
pub struct Server {
    pub(super) kind: Kind,
    directory: TempDir,
    port: u16,
    options: Vec<String>,
    /// Any wrapper, and then the server's program.
    program: Vec<String>,
    child: Option<Child>,
    pub(super) sysbench_tables: std::sync::Mutex<Vec<String>>,
}

impl Server {
    /// User `root` with no password, database `sbtest`.
    pub fn mariadb(options: &[&str]) -> Self {
        Self::start(Kind::MariaDb, &[], options)
    }

    /// As `mariadb`, from the prefix in `HOSTPROF_TEST_MYSQL`.
    pub fn mysql(options: &[&str]) -> Self {
        Self::start(Kind::MySql, &[], options)
    }

    /// User and database `postgres`, trusted. Options look like `--synchronous_commit=off`.
    pub fn postgres(options: &[&str]) -> Self {
        Self::start(Kind::Postgres, &[], options)
    }

    pub fn redis(options: &[&str]) -> Self {
        Self::start(Kind::Redis, &[], options)
    }

    /// From the prefix in `HOSTPROF_TEST_MONGODB`. It comes with no client.
    pub fn mongodb(options: &[&str]) -> Self {
        Self::start(Kind::MongoDb, &[], options)
    }

    /// `wrapper` is a command that executes the server, such as `env LD_PRELOAD=...` or `taskset 1`.
    pub fn start(kind: Kind, wrapper: &[&str], options: &[&str]) -> Self {
        Self::run(kind, &[wrapper, &[&kind.server().to_string_lossy()]].concat(), options)
    }

    /// A server from conda-forge as distributions ship it: without its symbol table.
    pub fn stripped(kind: Kind, options: &[&str]) -> Self {
        Self::run(kind, &[&kind.stripped_server().to_string_lossy()], options)
    }

    fn run(kind: Kind, program: &[&str], options: &[&str]) -> Self {
        let directory =
            tempfile::Builder::new().prefix("hostprof-test-").tempdir_in(PARENT_DIRECTORY).unwrap();
        // The load may run as another user, and has to reach the socket.
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o755)).unwrap();
        kind.create_data(directory.path());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (program, options) = (owned(program), owned(options));
        let mut server = Self {
            kind,
            directory,
            port,
            options,
            program,
            child: None,
            sysbench_tables: Default::default(),
        };
        server.launch();
        if matches!(kind, Kind::MariaDb | Kind::MySql) {
            output_of(server.mysql_client().args(["-e", "CREATE DATABASE sbtest"]));
        }
        server
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("the server is stopped").id()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Holds `data/`, the socket and `server.log`.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn socket(&self) -> PathBuf {
        self.kind.socket(self.directory(), self.port)
    }

    /// Runs SQL, or a Redis command, and returns the bare rows.
    pub fn sql(&self, statement: &str) -> String {
        output_of(&mut self.client(statement))
    }

    /// The client that `sql` runs, for a statement that should run in the background.
    pub fn client(&self, statement: &str) -> Command {
        let mut client;
        match self.kind {
            Kind::MariaDb | Kind::MySql => {
                client = self.mysql_client();
                client.args(["sbtest", "-e", statement]);
            }
            Kind::Postgres | Kind::Postgres18 => {
                client = Command::new(self.kind.program("psql"));
                client.args(self.postgres_address()).args([
                    "-XAtq",
                    "-v",
                    "ON_ERROR_STOP=1",
                    "-c",
                    statement,
                ]);
            }
            Kind::Redis | Kind::Valkey => {
                client = Command::new("redis-cli");
                client.args(["-e", "-s"]).arg(self.socket()).args(statement.split_whitespace());
            }
            Kind::MongoDb => panic!("MongoDB comes with no client"),
        }
        client
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    /// Ends the server at once, as a crash would.
    pub fn stop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        let pid = Pid::from_raw(child.id() as i32);
        // On SIGQUIT the postmaster takes its backends and shared memory with it.
        let _ = kill(pid, if self.kind.is_postgres() { Signal::SIGQUIT } else { Signal::SIGKILL });
        let _ = kill(pid, Signal::SIGCONT);
        let _ = child.wait();
    }

    /// Stops the server if it runs, and starts it on the same data, socket and port.
    pub fn restart(&mut self) {
        self.stop();
        self.launch();
    }

    fn launch(&mut self) {
        let log_path = self.directory().join("server.log");
        let log = File::options().create(true).append(true).open(&log_path).unwrap();
        let arguments = self.kind.server_arguments(self.directory(), self.port);
        let mut server = command(&[self.program.clone(), arguments, self.options.clone()].concat());
        self.kind.set_user(&mut server);
        server
            .current_dir(self.directory())
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        self.child = Some(server.spawn().unwrap_or_else(|error| panic!("cannot run {server:?}: {error}")));
        let deadline = Instant::now() + LONGEST_START;
        while !self.answers() {
            let exited = self.child.as_mut().is_some_and(|child| child.try_wait().unwrap().is_some());
            if exited {
                self.child = None;
            }
            let log = || fs::read_to_string(&log_path).unwrap_or_default();
            assert!(!exited && Instant::now() < deadline, "{:?} did not start:\n{}", self.kind, log());
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    fn answers(&self) -> bool {
        let succeeds = |client: &mut Command| client.output().is_ok_and(|output| output.status.success());
        self.socket().exists()
            && match self.kind {
                Kind::MariaDb | Kind::MySql => succeeds(self.mysql_client().args(["-e", "SELECT 1"])),
                Kind::Postgres | Kind::Postgres18 => succeeds(&mut self.client("SELECT 1")),
                Kind::Redis | Kind::Valkey => std::os::unix::net::UnixStream::connect(self.socket()).is_ok(),
                Kind::MongoDb => TcpStream::connect(("127.0.0.1", self.port)).is_ok(),
            }
    }

    fn mysql_client(&self) -> Command {
        let mut client =
            Command::new(self.kind.program(if self.kind == Kind::MySql { "mysql" } else { "mariadb" }));
        client.args(["--no-defaults", "-NB", "-uroot", "-S"]).arg(self.socket());
        client
    }

    pub(super) fn postgres_address(&self) -> Vec<String> {
        owned(&["-h", &self.directory().to_string_lossy(), "-p", &self.port.to_string(), "-U", "postgres"])
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}
