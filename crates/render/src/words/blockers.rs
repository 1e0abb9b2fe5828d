//! Who waited for a lock, and who held it.

use crate::units::shortened;
use hostprof_analyze::threads::{Blocked, Blocker, LockKind, Meanwhile};

const STATEMENT_LENGTH: usize = 100;

pub fn statement(text: &str) -> String {
    shortened(text, STATEMENT_LENGTH)
}

/// Such as `UPDATE orders SET … waited for a row lock on orders`.
pub fn waiter(Blocked { lock, kind, statement: text, table, .. }: &Blocked) -> String {
    let on_table = table.as_ref().map(|table| format!(" on {table}")).unwrap_or_default();
    let lock = match kind {
        LockKind::Row => format!("a row lock{on_table}"),
        LockKind::Table => format!("a table lock{on_table}"),
        LockKind::Metadata => format!("a metadata lock{on_table}"),
        LockKind::Latch | LockKind::Log | LockKind::Other => lock.clone(),
    };
    format!("{} waited for {lock}", statement(text))
}

/// Such as `blocked by a session of psql that ran LOCK TABLE orders, and then sat idle in its transaction`.
pub fn blocker(Blocker { statement: locker, load, client, meanwhile }: &Blocker) -> String {
    let session = match client {
        _ if *load => "another session of the load".into(),
        Some(client) => session_of(client),
        None => "a session of the server's own".into(),
    };
    let meanwhile = meanwhile.as_ref().map(|meanwhile| match meanwhile {
        Meanwhile::Idle => "sat idle in its transaction".into(),
        Meanwhile::Running(text) => format!("ran {}", statement(text)),
    });
    match (locker.as_deref().map(statement), meanwhile) {
        (Some(locker), Some(meanwhile)) => {
            format!("blocked by {session} that ran {locker}, and then {meanwhile}")
        }
        (Some(locker), None) => format!("blocked by {session} that ran {locker}"),
        (None, Some(meanwhile)) => format!("blocked by {session} that {meanwhile}"),
        (None, None) => format!("blocked by {session}, whose statement was not seen"),
    }
}

/// `client` is a program or an address.
pub fn session_of(client: &str) -> String {
    let is_address = client.parse::<std::net::IpAddr>().is_ok();
    format!("a session {} {client}", if is_address { "from" } else { "of" })
}
