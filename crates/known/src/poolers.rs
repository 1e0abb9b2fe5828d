//! Programs that stand between the clients and a server, and may give many clients few connections.

use crate::program::lists;

const POOLERS: &str = "pgbouncer pgpool* odyssey pgcat pgagroal proxysql maxscale mysqlrouter haproxy";

pub fn is_pooler(program: &str) -> bool {
    lists(POOLERS, program)
}
