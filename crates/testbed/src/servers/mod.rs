//! Database servers with their own data directory, Unix socket and loopback port.
//!
//! ```no_run
//! use hostprof_testbed::servers::Server;
//!
//! let server = Server::mariadb(&["--innodb-flush-log-at-trx-commit=0"]);
//! server.sysbench_prepare(2, 10_000);
//! let load = server.sysbench("oltp_read_write", &["--threads=4", "--time=5"]);
//! println!("hostprof record --pid {} -- {}", server.pid(), load.join(" "));
//! ```
//!
//! Everything here panics with the server's log when it fails, as befits a test.

mod commands;
mod kind;
mod loads;
mod server;

pub use commands::command;
pub use kind::Kind;
pub use server::Server;
