//! No secret survives, in any mode, character set or place of the cut.

use crate::secrets::{has_secret, sessions};
use fastrand::Rng;
use hostprof_statements::Dialect::{MySql, Postgres};
use hostprof_statements::{MAX_SHAPE_BYTES, kind, rename, shape, tables};

const WITH_LITERALS: [&str; 7] = [
    "SELECT %v, %n, %v FROM t WHERE a = %v",
    "SELECT %c %n, %v, %c %v, %v",
    "%c UPDATE %n SET a=%v,b=f(%v)%c WHERE c IN (%v,%v) AND d LIKE %v",
    "INSERT INTO t VALUES (%v, %v); DELETE FROM t WHERE a=%v OR b=%v",
    "CALL p(%v,%v, %v)",
    "SET @a = %v, b = %v; SELECT %v",
    "ALTER TABLE %n ADD c int DEFAULT %v; SELECT %v",
];

const WITH_BARE_WORDS: &str = "CREATE USER z IDENTIFIED BY z | create or replace role z | ALTER ROLE z SET z = z \
    | CREATE /*! USER */ z | CREATE/**/GROUP z | DROP USER z, z | DROP OWNED BY z | RENAME USER z TO z \
    | GRANT z TO z | REVOKE z FROM z | SET PASSWORD FOR z = z | SET DEFAULT ROLE z TO z | SET ROLE z \
    | SET SESSION AUTHORIZATION z | SHOW GRANTS FOR z | SHOW CREATE USER z | CHANGE MASTER TO MASTER_USER = z \
    | START REPLICA USER = z | START SLAVE z | CREATE SERVER z OPTIONS (z z) | ALTER USER MAPPING FOR z \
    | CREATE SUBSCRIPTION z CONNECTION z | CLONE INSTANCE FROM z@z:7 | ALTER SYSTEM SET z = z | SET a = z \
    | SET a TO z, z | SET NAMES z | SET TIME ZONE z | SET @a = 1, NAMES z | NOTIFY z, z | LISTEN z | XA START z \
    | COPY t FROM z | COPY t TO STDOUT (FORMAT z) | COPY t FROM STDIN NULL AS z | CREATE TABLE t (a int DEFAULT z) \
    | CREATE TABLE t (a int) WITH (z = z) | CREATE FOREIGN TABLE t (a int) SERVER z OPTIONS (z z) \
    | CREATE INDEX k ON t (a) WITH (z = z) | ALTER TABLE t SET (z = z) | ALTER TABLE t OWNER TO z \
    | ALTER TABLE t ALTER a SET DEFAULT z | CREATE DATABASE d OWNER z | CREATE SCHEMA s AUTHORIZATION z \
    | CREATE DEFINER = z@z VIEW v AS SELECT 1 | CREATE POLICY z ON t TO z | VACUUM (INDEX_CLEANUP z) t \
    | ALTER FUNCTION f() SET a = z | BEGIN NOT ATOMIC CREATE USER z | SAVEPOINT z | KILL USER z | HELP z";

#[test]
fn no_literal_survives_any_mode_character_set_or_cut() {
    let random = &mut Rng::with_seed(1);
    let (mut whole, mut all) = (0, 0);
    for session in [sessions(MySql), sessions(Postgres), sessions(Postgres)].concat() {
        for template in WITH_LITERALS.repeat(6) {
            let text = session.fill(template, random);
            for cut in 0..=text.len() {
                // The caller may be wrong about the cut.
                let shape = shape(session.dialect, &text[..cut], random.bool()).unwrap_or_default();
                assert!(!has_secret(&shape), "{session:?}: {} gives {shape}", text[..cut].escape_ascii());
            }
            whole +=
                usize::from(shape(session.dialect, &text, false).is_some_and(|shape| !shape.ends_with('…')));
            all += 1;
        }
    }
    assert!(whole > all / 3, "dropping everything would pass too: {whole} of {all} were read to their end");
}

#[test]
fn no_account_or_bare_value_survives_any_wrapping_or_cut() {
    let wrappers =
        ["", "SELECT 1; ", "/* a */ ", "PREPARE p AS ", "SET STATEMENT a=1 FOR ", "EXPLAIN ", "BEGIN;\n"];
    for (dialect, wrapper) in wrappers.into_iter().flat_map(|wrapper| [(MySql, wrapper), (Postgres, wrapper)])
    {
        for statement in WITH_BARE_WORDS.split(" | ") {
            let text = format!("{wrapper}{statement}");
            for cut in 0..=text.len() {
                let shape = shape(dialect, &text.as_bytes()[..cut], cut < text.len()).unwrap_or_default();
                assert!(
                    !has_secret(&shape.replace("AUTHORIZATION", "").replace("ZONE", "")),
                    "{text} gives {shape}"
                );
            }
        }
    }
}

#[test]
fn any_text_gives_a_short_clean_shape_that_can_be_read() {
    let words: Vec<_> = "SELECT SET FROM IN VALUES ROW ARRAY AS WITH FOR STATEMENT EXPLAIN COPY TABLE INTO NAME_CONST \
        ( ( ) ) [ ] , , ; . = - @ ? 1 a a ' \" ` \\ /* */ $$ \0 \u{1b} \u{202e} é … autovacuum: a_rather_long_name"
        .split(' ')
        .collect();
    let random = &mut Rng::with_seed(2);
    for _ in 0..10_000 {
        let most = *random.choice(&[4, 12, 100]).unwrap();
        let words = &words[..if most == 100 { 31 } else { words.len() }];
        let text: Vec<_> = (0..random.usize(1..most)).map(|_| *random.choice(words).unwrap()).collect();
        let text = random.choice(["", "SELECT ", "SET ", "ALTER "]).unwrap().to_string() + &text.join(" ");
        let dialect = random.choice([MySql, Postgres]).unwrap();
        let shape = shape(dialect, text.as_bytes(), random.bool()).unwrap_or_default();
        assert!(shape.len() <= MAX_SHAPE_BYTES && !shape.contains(['\0', '\u{1b}', '\u{202e}']), "{shape:?}");
        for text in [text, shape] {
            kind(&text);
            assert!(tables(&text).len() <= text.len());
            assert_eq!(rename(&text, str::to_string), text);
        }
    }
}
