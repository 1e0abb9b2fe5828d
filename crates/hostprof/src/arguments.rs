//! The options that several commands share.

use clap::builder::NonEmptyStringValueParser;
use hostprof_recorder::Target;
use hostprof_recorder::feeds::SOCKET_VARIABLE;
use std::path::PathBuf;

#[derive(clap::Args, Clone, Debug, Default)]
#[group(multiple = false)]
pub struct TargetArgs {
    /// The processes to record, with their children; all that pidof prints
    #[arg(long, short, num_args = 0.., value_name = "PID")]
    pid: Option<Vec<String>>,

    /// Record the program of this name, such as mariadbd
    #[arg(long, value_name = "PROGRAM", value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,

    /// Record the processes of this systemd unit, such as mysql
    #[arg(long, value_name = "UNIT", value_parser = NonEmptyStringValueParser::new())]
    unit: Option<String>,

    /// Record the processes in this cgroup and below it, such as /system.slice/docker-ID.scope
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new())]
    cgroup: Option<String>,
}

impl TargetArgs {
    pub fn into_target(self) -> Target {
        let by_name = self.name.map(Target::Program).or(self.unit.map(Target::Unit));
        self.pid.map(Target::Pids).or(by_name).or(self.cgroup.map(Target::Cgroup)).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct SocketArg {
    /// The socket between feeds and the recorder, or a directory of one socket for each recorder
    /// [default: /run/hostprof, or /tmp/hostprof-UID for a recorder without root]
    #[arg(long, value_name = "PATH", env = SOCKET_VARIABLE, global = true)]
    pub socket: Option<PathBuf>,
}

impl SocketArg {
    /// A command line that adds throughput to a recorder on this socket.
    pub fn how_to_feed(&self) -> String {
        let path = self.socket.as_ref().map(|path| std::path::absolute(path).unwrap_or(path.clone()));
        let socket = path.map(|path| format!(" --socket {}", path.display()));
        format!("sysbench --report-interval=1 ... run 2>&1 | hostprof-feed{}", socket.unwrap_or_default())
    }
}
