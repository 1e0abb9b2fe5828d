//! Where each server's programs are, and how it is set up and started.

use super::commands::output_of;
use nix::unistd::{Uid, User};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Unlike /tmp, it is on a disk on every distribution.
pub(super) const PARENT_DIRECTORY: &str = "/var/tmp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    MariaDb,
    MySql,
    Postgres,
    /// From the prefix in `HOSTPROF_TEST_POSTGRES18`.
    Postgres18,
    Redis,
    /// From the prefix in `HOSTPROF_TEST_VALKEY`.
    Valkey,
    MongoDb,
}

impl Kind {
    /// The path of one of the programs that come with this server.
    pub fn program(self, name: &str) -> PathBuf {
        let prefix = |variable: &str| {
            let prefix = std::env::var_os(variable);
            PathBuf::from(prefix.unwrap_or_else(|| panic!("{variable} is not set; scripts/test sets it")))
        };
        match self {
            Self::MySql => prefix("HOSTPROF_TEST_MYSQL").join("bin").join(name),
            Self::MongoDb => prefix("HOSTPROF_TEST_MONGODB").join("bin").join(name),
            Self::Postgres18 => prefix("HOSTPROF_TEST_POSTGRES18").join("bin").join(name),
            Self::Valkey => prefix("HOSTPROF_TEST_VALKEY").join("bin").join(name),
            Self::Postgres => {
                let versions = fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is not installed");
                versions.map(|version| version.unwrap().path()).max().unwrap().join("bin").join(name)
            }
            Self::MariaDb if name == "mariadbd" => Path::new("/usr/sbin").join(name),
            Self::MariaDb | Self::Redis => name.into(),
        }
    }

    pub(super) fn is_postgres(self) -> bool {
        matches!(self, Self::Postgres | Self::Postgres18)
    }

    pub(super) fn server(self) -> PathBuf {
        self.program(match self {
            Self::MariaDb => "mariadbd",
            Self::MySql => "mysqld",
            Self::Postgres | Self::Postgres18 => "postgres",
            Self::Redis => "redis-server",
            Self::Valkey => "valkey-server",
            Self::MongoDb => "mongod",
        })
    }

    pub(super) fn socket(self, directory: &Path, port: u16) -> PathBuf {
        directory.join(match self {
            Self::Postgres | Self::Postgres18 => format!(".s.PGSQL.{port}"),
            Self::MongoDb => format!("mongodb-{port}.sock"),
            _ => "server.sock".into(),
        })
    }

    pub(super) fn server_arguments(self, directory: &Path, port: u16) -> Vec<String> {
        let socket = self.socket(directory, port);
        let (directory, socket) = (directory.display(), socket.display());
        let mysql = format!(
            "--no-defaults --user=root --datadir={directory}/data --socket={socket} --port={port} \
             --bind-address=127.0.0.1 --pid-file={directory}/server.pid --tmpdir={directory}"
        );
        let arguments = match self {
            Self::MariaDb => mysql,
            Self::MySql => mysql + " --mysqlx=OFF",
            Self::Postgres | Self::Postgres18 => {
                format!("-D {directory}/data -k {directory} -p {port} -h 127.0.0.1")
            }
            Self::Redis | Self::Valkey => format!(
                "--dir {directory}/data --unixsocket {socket} --unixsocketperm 777 --port {port} --bind 127.0.0.1"
            ),
            Self::MongoDb => {
                format!(
                    "--dbpath {directory}/data --unixSocketPrefix {directory} --port {port} --bind_ip 127.0.0.1"
                )
            }
        };
        arguments.split(' ').map(String::from).collect()
    }

    /// A copy of the server without its symbol table, in a prefix that links to all else.
    pub(super) fn stripped_server(self) -> PathBuf {
        let server = self.server();
        let (prefix, name) = (server.ancestors().nth(2).unwrap(), server.file_name().unwrap());
        let kept = self.kept("stripped", |scratch| {
            fs::create_dir(scratch.join("bin")).unwrap();
            output_of(Command::new("strip").arg("-o").arg(scratch.join("bin").join(name)).arg(&server));
            for folder in ["lib", "share"] {
                std::os::unix::fs::symlink(prefix.join(folder), scratch.join(folder)).unwrap();
            }
        });
        kept.join("bin").join(name)
    }

    /// PostgreSQL refuses to run as root.
    fn user(self) -> Option<User> {
        (self.is_postgres() && Uid::effective().is_root())
            .then(|| User::from_name("nobody").unwrap().unwrap())
    }

    pub(super) fn set_user(self, command: &mut Command) {
        if let Some(user) = self.user() {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
    }

    fn hand_over(self, directory: &Path) {
        if let Some(user) = self.user() {
            nix::unistd::chown(directory, Some(user.uid), Some(user.gid)).unwrap();
        }
    }

    pub(super) fn create_data(self, directory: &Path) {
        self.hand_over(directory);
        if matches!(self, Self::Redis | Self::Valkey | Self::MongoDb) {
            fs::create_dir(directory.join("data")).unwrap();
        } else {
            output_of(Command::new("cp").args(["-a", "--sparse=always"]).arg(self.template()).arg(directory));
        }
    }

    fn template(self) -> PathBuf {
        let kept = self.kept("template", |scratch| {
            self.hand_over(scratch);
            self.initialize(scratch);
        });
        kept.join("data")
    }

    /// A directory that takes seconds to fill, so one is kept for each build of each server.
    fn kept(self, purpose: &str, fill: impl FnOnce(&Path)) -> PathBuf {
        let server = self.server();
        let built =
            fs::metadata(&server).unwrap_or_else(|error| panic!("{}: {error}", server.display())).mtime();
        let kept = Path::new(PARENT_DIRECTORY)
            .join(format!("hostprof-{purpose}-{self:?}-{}-{built}", Uid::current()));
        if !kept.exists() {
            let scratch = tempfile::tempdir_in(PARENT_DIRECTORY).unwrap();
            fs::set_permissions(&scratch, fs::Permissions::from_mode(0o755)).unwrap();
            fill(scratch.path());
            // It fails if another test got there first, whose copy is as good.
            let _ = fs::rename(&scratch, &kept);
        }
        kept
    }

    fn initialize(self, directory: &Path) {
        let (program, options) = match self {
            Self::MariaDb => (
                "mariadb-install-db",
                "--no-defaults --auth-root-authentication-method=normal --skip-test-db",
            ),
            Self::MySql => ("mysqld", "--no-defaults --initialize-insecure --user=root"),
            _ => ("initdb", "--no-sync --auth=trust --username=postgres --no-locale"),
        };
        let flag = if self.is_postgres() { "pgdata" } else { "datadir" };
        let mut command = Command::new(self.program(program));
        self.set_user(&mut command);
        command.args(options.split(' ')).arg(format!("--{flag}={}/data", directory.display()));
        output_of(command.current_dir(directory));
    }
}
