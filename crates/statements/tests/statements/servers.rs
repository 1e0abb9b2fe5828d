//! The servers agree with the property tests about where a literal ends, in each mode and character set.

use crate::secrets::{Session, has_secret, sessions};
use fastrand::Rng;
use hostprof_statements::{Dialect, shape};
use hostprof_testbed::servers::Server;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

/// Queries that select two strings in hex, and the rows that they should give.
fn queries(session: Session, to_hex: [&str; 2], random: &mut Rng) -> (Vec<Vec<u8>>, Vec<String>) {
    let [open, close] = to_hex.map(str::as_bytes);
    let query = |_| {
        let [(first, first_value), (second, second_value)] = [(); 2].map(|()| session.string(random));
        let comment =
            std::iter::repeat_with(|| session.comment(random)).find(|text| text[2..].first() != Some(&b'!'));
        // MariaDB finds the end of such a name, but then garbles it as it takes the quotes off.
        let is_garbled =
            |name: &Vec<u8>| name.windows(3).any(|three| matches!(three, [0x80..=0xff, b'`', 0x80..=0xff]));
        let name = std::iter::repeat_with(|| session.name(random)).find(|name| !is_garbled(name));
        let (comment, name) = (comment.unwrap(), name.unwrap());
        let text = [
            b"SELECT ", open, &first, close, b" AS ", &name, b", ", &comment, open, &second, close, b" AS b",
        ]
        .concat();
        let shape = shape(session.dialect, &text, false).unwrap();
        assert!(!has_secret(&shape), "{session:?}: {} gives {shape}", text.escape_ascii());
        (text, format!("{} {}", hex(&first_value), hex(&second_value)))
    };
    (0..40).map(query).unzip()
}

fn assert_rows(session: Session, output: &str, queries: &[Vec<u8>], expected: &[String]) {
    let rows: Vec<_> = output.lines().map(|row| row.replace(['\t', '|'], " ").to_uppercase()).collect();
    assert_eq!(rows.len(), expected.len(), "{session:?}: {output}");
    for ((row, expected), query) in rows.iter().zip(expected).zip(queries) {
        assert_eq!(row, expected, "{session:?}: {}", query.escape_ascii());
    }
}

fn check_mysql(server: &Server, lacks_charset: &str) {
    let random = &mut Rng::with_seed(3);
    for session in sessions(Dialect::MySql).into_iter().filter(|session| session.charset != lacks_charset) {
        let (queries, expected) = queries(session, ["hex(", ")"], random);
        let modes =
            [("ANSI_QUOTES", session.ansi_quotes), ("NO_BACKSLASH_ESCAPES", !session.backslash_escapes)];
        let modes: Vec<_> = modes.into_iter().filter_map(|(mode, is_on)| is_on.then_some(mode)).collect();
        let mut script = format!("SET NAMES {}, sql_mode = '{}';", session.charset, modes.join(","));
        // In hex, the text passes the client's own parser untouched.
        for query in &queries {
            script +=
                &format!("SET @q = _{} 0x{}; PREPARE s FROM @q; EXECUTE s;", session.charset, hex(query));
        }
        assert_rows(session, &server.sql(&script), &queries, &expected);
    }
}

#[test]
#[ignore = "needs MariaDB"]
fn mariadb_reads_literals_as_the_tests_write_them() {
    check_mysql(&Server::mariadb(&[]), "gb18030");
}

#[test]
#[ignore = "needs MySQL"]
fn mysql_reads_literals_as_the_tests_write_them() {
    check_mysql(&Server::mysql(&[]), "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_reads_literals_as_the_tests_write_them() {
    let (server, random) = (Server::postgres(&["--escape_string_warning=off"]), &mut Rng::with_seed(4));
    for session in sessions(Dialect::Postgres).into_iter().filter(|session| session.charset == "utf8mb4") {
        let (queries, expected) = queries(session, ["encode(convert_to(", ", 'UTF8'), 'hex')"], random);
        let mut client =
            server.client(&format!("SET standard_conforming_strings = {}", !session.backslash_escapes));
        for query in &queries {
            client.args(["-c", str::from_utf8(query).unwrap()]);
        }
        let output = client.env("PGCLIENTENCODING", "UTF8").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_rows(session, &String::from_utf8_lossy(&output.stdout), &queries, &expected);
    }
}
