//! What shapes look like, and which statements share one.

use hostprof_statements::Dialect::{self, MySql, Postgres, Redis};
use hostprof_statements::{MAX_SHAPE_BYTES, shape};

/// Each line is `statement ==> shape`.
fn check(dialect: Dialect, cases: &str) {
    let wrong: Vec<_> = cases
        .trim()
        .lines()
        .filter_map(|line| {
            let (text, expected) = line.trim().split_once(" ==> ").unwrap();
            let found = shape(dialect, text.as_bytes(), false).unwrap_or("None".into());
            (found != expected).then(|| format!("{line}\n        found {found}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{dialect:?}:\n{}", wrong.join("\n"));
}

/// As the recorder sees a statement.
fn copied(dialect: Dialect, text: &str) -> String {
    shape(dialect, &text.as_bytes()[..text.len().min(1024)], text.len() > 1024).unwrap()
}

#[test]
fn queries_read_alike_in_both_dialects() {
    let cases = "
        select  c from sbtest12 where id=5; ==> SELECT c FROM sbtest? WHERE id = ?
        /* app */ SELECT c FROM sbtest1 WHERE id = $1 -- x ==> SELECT c FROM sbtest? WHERE id = ?
        SELECT c FROM sbtest1 WHERE id = ? ==> SELECT c FROM sbtest? WHERE id = ?
        SELECT COUNT( * ), MD5(a), t.* FROM s.t ==> SELECT count(*), md5(a), t.* FROM s.t
        UPDATE t SET a = a + -5, b=b-1, c=-1.5e-3, d = NULL ==> UPDATE t SET a = a + ?, b = b - ?, c = ?, d = ?
        SELECT 1_000, 0xFF, x'ff', b'1', N'a', .5, TRUE, 'a' 'b' ==> SELECT ?, ?, ?, ?, ?, ?, ?, ?
        select a from t where b is not null and c != 1 ==> SELECT a FROM t WHERE b IS NOT NULL AND c <> ?
        insert into t(a,b) values(1,now()),(2,default) ==> INSERT INTO t (a, b) VALUES (...)
        SELECT 1 FROM t WHERE (a,b) IN ((1,2),(3,4)) ==> SELECT ? FROM t WHERE (a, b) IN (...)
        DELETE FROM t WHERE a IN (SELECT b FROM u WHERE c IN (-1)) ==> DELETE FROM t WHERE a IN (SELECT b FROM u WHERE c IN (...))
        (select status, first from t) union (select 1, 2) ==> (SELECT status, first FROM t) UNION (SELECT ?, ?)
        select a from t for share skip locked ==> SELECT a FROM t FOR SHARE SKIP LOCKED
        SELECT a FROM tmp_3fa9c2d1_x, p_2027_01 ==> SELECT a FROM tmp_?_x, p_?_?
        begin;update t set a=1;commit; ==> BEGIN; UPDATE t SET a = ?; COMMIT
        SELECT größe FROM 注文 ==> SELECT größe FROM 注文
        select 'a\\\\', b ==> SELECT ?, b
        select 'a\\', b, 'c' ==> SELECT ? …
        select a\u{202e}b ==> SELECT …
        select your favourite colour ==> SELECT …
        SELECT 1; hunter2 ==> SELECT ?; …
        hunter2 ==> None
        /* only */ ==> None
        'select' ==> None";
    check(MySql, cases);
    check(Postgres, cases);
}

#[test]
fn other_statements_keep_keywords_and_objects_alone() {
    let cases = "
        create user bob identified by 'x' ==> CREATE USER
        SELECT 1; /**/ Grant all on t to bob; select 2 ==> SELECT ?; GRANT; SELECT ?
        PREPARE p AS ALTER ROLE bob PASSWORD 'x' ==> PREPARE p AS ALTER ROLE
        set role admin ==> SET ROLE
        SAVEPOINT s1 ==> SAVEPOINT
        rollback to savepoint mine ==> ROLLBACK TO
        start transaction read only ==> START TRANSACTION READ ONLY
        set transaction isolation level read committed ==> SET TRANSACTION ISOLATION LEVEL READ COMMITTED
        create unique index k_1 on sbtest1(k, c) ==> CREATE UNIQUE INDEX k_? ON sbtest? (k, c)
        create table if not exists t (a int default word) ==> CREATE TABLE IF NOT EXISTS t (...)
        alter table t add column c int default word ==> ALTER TABLE t ADD COLUMN c …
        alter table status owner to bob ==> ALTER TABLE status OWNER …
        drop table a, s.data ==> DROP TABLE a, s.data
        truncate table data ==> TRUNCATE TABLE data
        create table t as select 1 ==> CREATE TABLE t AS SELECT ?";
    check(MySql, cases);
    check(Postgres, cases);
}

#[test]
fn mysql() {
    check(
        MySql,
        r#"
        SELECT /*!40001 SQL_NO_CACHE */ `a`, `order`, `b c` FROM `T1` # x ==> SELECT a, `order`, `b c` FROM T?
        SELECT /*! 'a*/b' */ 1 ==> SELECT …
        SELECT "a", _utf8mb4'b', _binary 0x1, 1st, @'v', @@session.x ==> SELECT ?, ?, ?, ?, @?, @@session.x
        SELECT c FROM t WHERE id = NAME_CONST('v',_utf8'x' COLLATE 'y') ==> SELECT c FROM t WHERE id = ?
        insert t value (1) on duplicate key update a=values(a) ==> INSERT t VALUES (...) ON DUPLICATE KEY UPDATE a = VALUES (a)
        select now() - interval 1 day, left(a, 1) from t lock in share mode ==> SELECT now() - INTERVAL ? DAY, left(a, ?) FROM t LOCK IN SHARE MODE
        SET GLOBAL a = word, @b := f(1, word), @c = (select 1) ==> SET GLOBAL a = ?, @b = ?, @c = (SELECT ?)
        SET STATEMENT a=word FOR CREATE USER bob ==> SET STATEMENT a = ? FOR CREATE USER
        SET a = 1, PASSWORD FOR bob = 'x' ==> SET a = ?, …
        change replication source to source_user=bob ==> CHANGE REPLICATION SOURCE
        XA COMMIT 'x' ONE PHASE ==> XA COMMIT
        PREPARE s FROM 'GRANT x' ==> PREPARE s FROM ?
        lock tables a1 write, b read local ==> LOCK TABLES a? WRITE, b READ LOCAL
        flush tables with read lock ==> FLUSH TABLES WITH READ LOCK
        show engine innodb status ==> SHOW ENGINE INNODB STATUS
        explain format=json select 1 ==> EXPLAIN FORMAT = ? SELECT ?
        alter table t engine word ==> ALTER TABLE t ENGINE …
        load data local infile 'f' into table t fields terminated by ',' ==> LOAD DATA LOCAL INFILE ? INTO TABLE t …
        create procedure p() begin select 1; select 2; end ==> CREATE PROCEDURE p (...) …
        CALL neword(1, @a) ==> CALL neword(?, @a)"#,
    );
}

#[test]
fn postgres() {
    check(
        Postgres,
        r#"
        SELECT Abc, "Abc", "select", $a$ $$ $a$, E'\'', U&'a' /* /* */ */ ==> SELECT abc, Abc, "select", ?, ?, ?
        select a::INT8, j->>'k' from t where a = any(array[1,2]) ==> SELECT a::int8, j ->> ? FROM t WHERE a = ANY (ARRAY[...])
        insert into t values ($1) on conflict (a) do nothing ==> INSERT INTO t VALUES (...) ON CONFLICT (a) DO NOTHING
        set local app.tenant to word, other ==> SET LOCAL app.tenant = ?
        NOTIFY word, 'x' ==> NOTIFY
        copy t (a, b) from stdin with (format csv, null word) ==> COPY t (a, b) FROM STDIN WITH …
        copy (select 1) to program 'x' ==> COPY (SELECT ?) TO …
        vacuum (full, parallel 2, word word) t ==> VACUUM (FULL, PARALLEL ?, ?) t
        explain (analyze, format word) delete from t ==> EXPLAIN (ANALYZE, FORMAT ?) DELETE FROM t
        prepare p (int) as select $1 ==> PREPARE p (int) AS SELECT ?
        declare c cursor with hold for select 1 ==> DECLARE c CURSOR WITH HOLD FOR SELECT ?
        lock table t in access exclusive mode ==> LOCK TABLE t IN ACCESS EXCLUSIVE MODE
        alter database d set a = word ==> ALTER DATABASE d SET …
        create user mapping for bob server s ==> CREATE USER MAPPING
        DO $$ begin end $$ ==> DO ?
        START_REPLICATION SLOT "s" 0/3000000 TIMELINE 1 ==> START_REPLICATION
        autovacuum: VACUUM ANALYZE public.t1 ==> autovacuum: VACUUM ANALYZE public.t?
        autovacuum: VACUUM public.t (to prevent wraparound) ==> autovacuum: VACUUM public.t (to prevent wraparound)"#,
    );
}

#[test]
fn redis() {
    check(
        Redis,
        "get ==> GET
        config|set ==> CONFIG SET
        JSON.GET ==> JSON.GET
        get key ==> None
        user:1 ==> None
        a|b|c ==> None
         | ==> None",
    );
}

#[test]
fn a_list_has_one_shape_wherever_it_is_cut() {
    for (start, item, expected) in [
        ("INSERT INTO t (a, b) VALUES ", "(-1.5, 'it''s', NULL, now())", "INSERT INTO t (a, b) VALUES (...)"),
        ("SELECT a FROM t WHERE a IN (", "-1, 'x', NULL, x'ff'", "SELECT a FROM t WHERE a IN (...)"),
    ] {
        let text = format!("{start}{}", [item; 4].join(", "));
        for (dialect, cut) in (start.len()..text.len()).flat_map(|cut| [(MySql, cut), (Postgres, cut)]) {
            let text = &text[..=cut];
            assert_eq!(shape(dialect, text.as_bytes(), true).unwrap(), expected, "{text}");
        }
    }
}

#[test]
fn a_long_statement_keeps_its_shape_as_its_literals_move_the_cut() {
    let name = |index: usize| {
        format!("col_{}{}", (b'a' + index as u8 / 26) as char, (b'a' + index as u8 % 26) as char)
    };
    for columns in [1, 30, 80, 110, 200] {
        let list = (0..columns).map(name).collect::<Vec<_>>().join(", ");
        let shapes: Vec<_> = (0..12)
            .map(|length| {
                let terms: Vec<_> =
                    (0..70).map(|at| format!("{} = '{}'", name(at), "x".repeat(length))).collect();
                copied(MySql, &format!("SELECT {list} FROM orders WHERE {}", terms.join(" AND ")))
            })
            .collect();
        assert!(shapes.iter().all(|shape| *shape == shapes[0]), "{shapes:#?}");
        assert!(shapes[0].len() <= MAX_SHAPE_BYTES && shapes[0].ends_with(" …"), "{}", shapes[0]);
        assert_eq!(shapes[0].contains("FROM orders"), columns < 200, "{}", shapes[0]);
        assert_eq!(shapes[0].contains(", ..."), columns > 1, "{}", shapes[0]);
    }
}
