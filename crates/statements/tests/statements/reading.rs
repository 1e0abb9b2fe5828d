//! Tables, kinds and names in a stored shape.

use hostprof_statements::Dialect::{self, MySql, Postgres, Redis};
use hostprof_statements::{Kind, kind, rename, shape, tables};

fn of(dialect: Dialect, text: &str) -> String {
    shape(dialect, text.as_bytes(), false).unwrap()
}

#[test]
fn tables_come_target_first_without_aliases_expressions_or_functions() {
    let cases = [
        (MySql, "select a, b from s.t x, `order` as o left join u using (a, b) order by a, b", "s.t order u"),
        (MySql, "select * from t force index (k, primary), (u, v) join w on f(a, b) = c, x", "t u v w x"),
        (MySql, "select straight_join a into v from t for update", "t"),
        (MySql, "insert into t(a, b) select a, b from u on duplicate key update a = 1, b = 2", "t u"),
        (MySql, "update t, u set a = 1, b = 2", "t u"),
        (MySql, "delete from a using accounts a join u", "accounts u"),
        (MySql, "lock tables t1 write, t2 read, u write", "t? u"),
        (MySql, "rename table a to b, c to d", "a b c d"),
        (MySql, "alter table t add index k (a), drop column b", "t"),
        (MySql, "set statement a = 1 for update t set a = 1", "t"),
        (
            Postgres,
            "with a as (select 1 from u), b(x) as (select 1 from a) update t set x = 1 from b, v",
            "t u v",
        ),
        (
            Postgres,
            "select extract(year from d), a is distinct from b from generate_series(1, 2) g, only t",
            "t",
        ),
        (Postgres, "select (select 1 from u) from (select 1 from t) x, lateral f(x) for update of x", "u t"),
        (Postgres, "insert into t values (1) on conflict (a) do update set a = 1, b = 2 returning a, b", "t"),
        (Postgres, "merge into t using u on a = b when matched then update set a = 1, b = 2", "t u"),
        (Postgres, "create index concurrently k on t using btree (a, b)", "t"),
        (Postgres, "drop index k", ""),
        (Postgres, "fetch 10 from c", ""),
        (Postgres, "vacuum (full) t", "t"),
        (Postgres, "copy t (a, b) to stdout", "t"),
        (Postgres, "begin; lock t, \"A b\" in share mode", "t A b"),
        (Postgres, "explain analyze select a from t", "t"),
        (Postgres, "autovacuum: VACUUM ANALYZE public.t (to prevent wraparound)", "public.t"),
        (Redis, "config|set", ""),
    ];
    let wrong: Vec<_> = cases
        .into_iter()
        .map(|(dialect, text, expected)| (of(dialect, text), expected))
        .map(|(shape, expected)| (tables(&shape).join(" "), expected, shape))
        .filter(|(found, expected, _)| found != expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn kinds() {
    for (expected, texts) in [
        (Kind::Begin, "begin | start transaction read write | xa start 'a'"),
        (Kind::Commit, "commit | end | xa commit 'a' | commit prepared 'a'"),
        (Kind::Rollback, "rollback | abort | xa rollback 'a'"),
        (Kind::Unlock, "unlock tables | select pg_advisory_unlock(1) | do release_lock('a')"),
        (Kind::Lock, "lock tables t write | flush tables with read lock | select GET_LOCK('a', 1)"),
        (Kind::Lock, "select pg_advisory_xact_lock(1) | begin; lock t; select pg_sleep(9); commit"),
        (Kind::Ddl, "alter table t add c int | drop table t | truncate t | vacuum full t | vacuum (full) t"),
        (Kind::Write, "replace into t values (1) | select a from t for update | select a from t for share"),
        (Kind::Write, "with d as (delete from t) select 1 | copy t from stdin | update t set a = sleep(1)"),
        (
            Kind::Read,
            "select replace(a, 1, 2) from t | select sleep(1) from t | copy t to stdout | (select 1)",
        ),
        (Kind::Sleep, "select pg_sleep(1) | do sleep(1) | select * from pg_sleep(1) | select sleep(1) as s"),
        (
            Kind::Other,
            "set a = 1 | vacuum t | rollback to a | explain delete from t | call p() | show status",
        ),
    ] {
        for text in texts.split(" | ") {
            for dialect in [MySql, Postgres] {
                assert_eq!(kind(&of(dialect, text)), expected, "{}", of(dialect, text));
            }
        }
    }
}

#[test]
fn renaming_leaves_keywords_and_built_in_functions() {
    for (dialect, text, expected) in [
        (
            MySql,
            "select count(*), mine(STATUS), count from S.T1 `a b`",
            "SELECT count(*), x(x), x FROM x.x `x`",
        ),
        (MySql, "insert into format (date) values (1)", "INSERT INTO x (x) VALUES (...)"),
        (MySql, "use PROD", "USE x"),
        (MySql, "lock tables status write, data read", "LOCK TABLES x WRITE, x READ"),
        (Postgres, "select a::int8, b::mine, \"SELECT\", text", "SELECT x::int8, x::x, \"x\", x"),
        (
            Postgres,
            "autovacuum: VACUUM a.b (to prevent wraparound)",
            "autovacuum: VACUUM x.x (to prevent wraparound)",
        ),
        (Redis, "hgetall", "HGETALL"),
        (Redis, "client|list", "CLIENT LIST"),
    ] {
        assert_eq!(rename(&of(dialect, text), |_| "x".into()), expected);
    }
}
