//! Commits small transactions to an embedded SQLite from several threads:
//! `sqlite-load FILE off|full SECONDS`. The second argument is SQLite's `synchronous` setting.

use anyhow::bail;
use hostprof_examples::drive;
use rusqlite::Connection;
use std::sync::Mutex;

const ACCOUNTS: u32 = 10_000;

fn main() -> anyhow::Result<()> {
    let [_, file, synchronous, seconds] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: sqlite-load FILE off|full SECONDS");
    };
    let database = Connection::open(file)?;
    database.pragma_update(None, "journal_mode", "wal")?;
    database.pragma_update(None, "synchronous", synchronous)?;
    database.execute("CREATE TABLE IF NOT EXISTS accounts (id INTEGER PRIMARY KEY, balance INTEGER)", [])?;
    // SQLite takes one writer at a time, and applications commonly share one connection to match.
    let database = &Mutex::new(database);
    drive(4, seconds.parse()?, "transactions", |thread| {
        let mut random = fastrand::Rng::with_seed(thread);
        Ok(move || deposit(database, random.u32(..ACCOUNTS)))
    })
}

#[inline(never)]
fn deposit(database: &Mutex<Connection>, account: u32) -> anyhow::Result<u64> {
    let database = database.lock().expect("no thread panics");
    let sql = "INSERT INTO accounts VALUES (?1, 1) ON CONFLICT DO UPDATE SET balance = balance + 1";
    Ok(database.prepare_cached(sql)?.execute([account])? as u64)
}
