//! The queries of PostgreSQL's statistics and catalog. None of them locks a user's table.

use crate::server::{MOST_TABLES, Placement, Values};
use hostprof_recording::{Catalog, Counter, Index};
use postgres::SimpleQueryRow;
use std::collections::{BTreeMap, BTreeSet};

/// Those that a version lacks are left out.
const VIEWS: &str = "'database', 'database_conflicts', 'bgwriter', 'checkpointer', 'wal', 'archiver', 'io', 'slru', 'recovery_prefetch'";
const IDENTIFIERS: [&str; 7] =
    ["datid", "datname", "relid", "relname", "schemaname", "last_archived_wal", "last_failed_wal"];
/// The busiest tables of each survey join those that are followed, until there are too many.
const BUSIEST_TABLES: usize = 16;
const MOST_FOLLOWED_TABLES: usize = 48;

/// A relation's name as a statement would most likely have it.
fn name_of(schema: &str, relation: &str) -> String {
    format!("CASE {schema} WHEN 'public' THEN '' ELSE {schema} || '.' END || {relation}")
}

/// `DROP DATABASE` locks the database, and then gives its sessions five seconds to leave. `pg_locks`
/// takes the lock manager's locks, so it is read only when we are the last session there.
const PLACEMENT: &str = "
    SELECT 'placement', CASE WHEN pg_stat_get_db_numbackends(oid) > 1 THEN '' WHEN EXISTS (
        SELECT FROM pg_locks WHERE locktype = 'object' AND classid = 'pg_database'::regclass
            AND objid = here.oid AND mode <> 'RowExclusiveLock') THEN NULL
        ELSE coalesce((SELECT datname::text FROM pg_database WHERE oid <> here.oid AND NOT datistemplate
            AND pg_stat_get_db_numbackends(oid) > 1 ORDER BY pg_stat_get_db_numbackends(oid) DESC LIMIT 1), '') END
    FROM pg_database here WHERE datname = current_database()";

pub const CONNECTION_LIMIT: &str = "
    SELECT least(
        (SELECT sum(CASE name WHEN 'max_connections' THEN setting::int ELSE -setting::int END) FROM pg_settings
            WHERE name IN ('max_connections', 'reserved_connections', 'superuser_reserved_connections')),
        (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user),
        (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database()))";

pub fn views_query() -> String {
    format!(
        "SELECT name FROM unnest(ARRAY[{VIEWS}]) name WHERE to_regclass('pg_catalog.pg_stat_' || name) IS NOT NULL"
    )
}

#[derive(Default)]
pub struct Statistics {
    pub views: Vec<String>,
    pub placement: Placement,
    followed: BTreeSet<u32>,
    /// Rows read and written so far, by table.
    activity: BTreeMap<u32, i64>,
}

impl Statistics {
    /// Each row starts with the prefix of its counters' names, and their subject.
    pub fn counters_query(&self) -> String {
        let of_view = |view: &String| match view.as_str() {
            "io" => {
                "SELECT CASE object WHEN 'wal' THEN 'io.wal_' ELSE 'io.' END, backend_type, * FROM pg_stat_io"
                    .into()
            }
            "slru" => "SELECT 'slru.', name, * FROM pg_stat_slru".into(),
            _ => format!("SELECT '{view}.', '', * FROM pg_stat_{view}"),
        };
        let mut queries = Vec::from_iter(self.views.iter().map(of_view));
        queries.push(
            "SELECT 'replication.', '', count(*) AS standbys, coalesce(1000 * extract(epoch FROM max(flush_lag)), 0) AS flush_lag \
             FROM pg_stat_get_wal_senders()"
                .into(),
        );
        if !self.followed.is_empty() {
            let tables = Vec::from_iter(self.followed.iter().map(u32::to_string)).join(",");
            let name = name_of("schemaname", "relname");
            queries.push(format!(
                "SELECT 'tables.', {name}, * FROM pg_stat_all_tables WHERE relid = ANY ('{{{tables}}}')"
            ));
        }
        queries.push(PLACEMENT.into());
        queries.join(";")
    }

    /// Rows of one prefix and subject are added up.
    pub fn counters(&mut self, rows: &[SimpleQueryRow]) -> Values {
        let mut values = Values::new();
        for row in rows.iter().filter(|row| row.len() >= 2) {
            match (row.get(0), row.get(1)) {
                (Some("placement"), None) => self.placement = Placement::InTheWay,
                (Some("placement"), Some("")) => self.placement = Placement::Good,
                (Some("placement"), Some(database)) => self.placement = Placement::Elsewhere(database.into()),
                (Some(prefix), Some(subject)) => {
                    let columns = row.columns().iter().enumerate().skip(2);
                    for (at, column) in columns.filter(|(_, column)| !IDENTIFIERS.contains(&column.name())) {
                        if let Some(value) = row.get(at).and_then(|text| text.parse::<f64>().ok()) {
                            *values
                                .entry(Counter::new(format!("{prefix}{}", column.name()), subject))
                                .or_default() += value;
                        }
                    }
                }
                _ => {}
            }
        }
        values
    }

    /// Rows of a kind and three cells.
    pub fn catalog_query() -> String {
        let (name, most) = (name_of("nspname", "c.relname"), 4 * MOST_TABLES);
        let users = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace";
        let is_users = "c.oid >= 16384 AND c.relpersistence <> 't'";
        format!(
            "SELECT 'database', current_database(), '', '';
            SELECT 'activity', c.oid, pg_stat_get_tuples_returned(c.oid) + pg_stat_get_tuples_fetched(c.oid)
                + pg_stat_get_blocks_fetched(c.oid) AS activity, '' FROM pg_class c WHERE {is_users} AND relkind IN ('r', 'm');
            SELECT 'file', (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || c.relfilenode, {name}, ''
                FROM {users} WHERE {is_users} AND c.relfilenode <> 0 ORDER BY c.relpages DESC, c.oid LIMIT {most};
            SELECT 'index', {name}, (SELECT relname FROM pg_class WHERE oid = indexrelid), (
                    SELECT string_agg(coalesce(attname::text, '?'), E'\\n' ORDER BY place)
                    FROM unnest(indkey::int2[]) WITH ORDINALITY key (number, place)
                    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number)
                FROM {users} JOIN pg_index ON indrelid = c.oid
                WHERE {is_users} AND indisvalid AND c.relkind <> 't' LIMIT {most}"
        )
    }

    /// Also chooses the tables whose counters are read.
    pub fn catalog(&mut self, rows: &[SimpleQueryRow]) -> Catalog {
        let (mut catalog, mut indexes, mut activity) =
            (Catalog::default(), Vec::new(), BTreeMap::<u32, i64>::new());
        for row in rows.iter().filter(|row| row.len() == 4) {
            match [0, 1, 2, 3].map(|at| row.get(at).unwrap_or_default()) {
                ["database", name, ..] => catalog.database = name.into(),
                ["activity", table, rows, _] => {
                    activity.extend(table.parse::<u32>().ok().zip(rows.parse::<i64>().ok()))
                }
                ["file", file, name, _] => drop(catalog.relations.insert(file.into(), name.into())),
                ["index", table, name, columns] => indexes.push(Index {
                    table: table.into(),
                    name: name.into(),
                    columns: columns.lines().map(String::from).collect(),
                }),
                _ => {}
            }
        }
        let since = |(table, rows): (&u32, &i64)| (rows - self.activity.get(table).unwrap_or(&0), *table);
        let mut ranked = Vec::from_iter(activity.iter().map(since));
        ranked.sort_by(|a, b| b.cmp(a));
        self.followed.retain(|table| activity.contains_key(table));
        if self.followed.len() + BUSIEST_TABLES > MOST_FOLLOWED_TABLES {
            self.followed.clear();
        }
        self.followed.extend(ranked.iter().take(BUSIEST_TABLES).map(|(_, table)| table));
        self.activity = activity;
        indexes.sort();
        Catalog { indexes: Some(indexes).filter(|indexes| indexes.len() < 4 * MOST_TABLES), ..catalog }
    }
}
