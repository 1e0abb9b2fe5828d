//! The five loads, each running flat out, with a count of its requests that can be read at any moment.

use crate::tools::{Running, shim};
use clap::ValueEnum;
use hostprof_testbed::servers::{Server, command};
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::time::Duration;
use tempfile::{NamedTempFile, TempDir};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Workload {
    /// pgbench -S
    Pgbench,
    /// sysbench's point selects on MariaDB
    Mariadb,
    /// redis-benchmark's GET
    Redis,
    /// pgbench's own transaction, with each commit synced
    Commits,
    /// fio's direct random reads
    Fio,
}

pub struct Loaded {
    generator: Running,
    server: Option<Server>,
    counter: NamedTempFile,
    _directory: TempDir,
}

impl Workload {
    pub fn start(self) -> anyhow::Result<Loaded> {
        let directory = TempDir::new_in("/var/tmp")?;
        let (words, server) = match self {
            Self::Pgbench | Self::Commits => {
                let server = Server::postgres(&[]);
                server.pgbench_prepare(if self == Self::Pgbench { 2 } else { 8 });
                let script = if self == Self::Pgbench { "--select-only" } else { "--builtin=tpcb-like" };
                (server.pgbench(&[script, "-c8", "-j2", "-T86400"]), Some(server))
            }
            Self::Mariadb => {
                let server = Server::mariadb(&[]);
                server.sysbench_prepare(2, 20_000);
                (server.sysbench("oltp_point_select", &["--threads=8", "--time=0"]), Some(server))
            }
            Self::Redis => {
                let server = Server::redis(&[]);
                (server.redis_benchmark(&["-q", "-l", "-t", "get", "-n", "100000000"]), Some(server))
            }
            Self::Fio => {
                let job = "fio --name=reads --thread --numjobs=4 --rw=randread --direct=1 --size=32m --time_based --runtime=1d";
                let place = format!("--directory={}", directory.path().display());
                (job.split(' ').map(String::from).chain([place]).collect(), None)
            }
        };
        let counter = NamedTempFile::new_in("/dev/shm")?;
        counter.as_file().set_len(8)?;
        let mut generator = command(&words);
        generator.env("LD_PRELOAD", shim()?).env("REQUEST_COUNTER", counter.path());
        let generator = Running(generator.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        let loaded = Loaded { generator, server, counter, _directory: directory };
        for _ in 0..300 {
            std::thread::sleep(Duration::from_millis(100));
            if loaded.requests()? > 5000 {
                return Ok(loaded);
            }
        }
        anyhow::bail!("{} sends no requests", words[0])
    }
}

impl Loaded {
    pub fn target(&self) -> u32 {
        self.server.as_ref().map_or(self.generator.pid(), Server::pid)
    }

    pub fn requests(&self) -> std::io::Result<u64> {
        let mut bytes = [0; 8];
        self.counter.as_file().read_exact_at(&mut bytes, 0)?;
        Ok(u64::from_ne_bytes(bytes))
    }
}
