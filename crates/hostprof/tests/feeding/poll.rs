//! `poll`: logins, settings and restarts.

use crate::fixture::{Desk, wait_until};
use hostprof_recording::redact::HIDDEN;
use hostprof_testbed::servers::Server;
use std::collections::BTreeMap;
use std::net::TcpListener;

const PASSWORD: &str = "hunter2-of-the-test";
const DIGITS: &str = "80771234519";

/// An authority, and a certificate of it for `localhost`. Gives the paths of both and of the key.
fn certificates(desk: &Desk) -> [String; 3] {
    desk.run(
        "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
         $new -subj /CN=authority -keyout ca.key -out ca.pem
         $new -subj /CN=other -keyout other.key -out other.pem
         $new -subj /CN=localhost -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem \\
           -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
         chmod 600 server.key; [ $EUID != 0 ] || chown nobody server.key",
    );
    ["ca.pem", "server.pem", "server.key"].map(|name| desk.path(name).display().to_string())
}

/// `url` has no parameters yet. Each of `logins` is a shell prefix that supplies the password.
fn assert_logs_in_with_tls(desk: &Desk, url: &str, logins: &[&str]) {
    let recorder = desk.listen();
    let poll = |login: &str, authority: &str| {
        let url = format!("{url}?sslmode=verify-full&sslrootcert={authority}");
        desk.shell(&format!(
            "export HOME=$PWD; {login} hostprof-feed poll '{url}' --interval 100ms --duration 200ms"
        ))
        .ends()
    };
    let refused = poll("", "ca.pem");
    assert!(
        refused.status.code() == Some(2) && refused.stderr.contains("a password comes from"),
        "{refused:?}"
    );
    let distrusted = poll(logins[0], "other.pem");
    assert!(distrusted.status.code() == Some(2) && !distrusted.stderr.contains(PASSWORD), "{distrusted:?}");
    for login in logins {
        let ended = poll(login, "ca.pem");
        assert!(ended.status.success(), "{ended:?}");
    }
    desk.stop(recorder);
    let recording = desk.recording("run.json");
    assert!(recording.settings.iter().any(|settings| settings.values.contains_key("server.version")));
    assert!(!recording.windows.is_empty());
    assert!(!std::fs::read_to_string(desk.path("run.json")).unwrap().contains(PASSWORD));
}

#[test]
#[ignore = "needs MariaDB and openssl"]
fn mariadb_over_tls_with_a_password() {
    let desk = Desk::new();
    let [_, certificate, key] = certificates(&desk);
    let report_password = format!("--report-password={PASSWORD}");
    let server = Server::mariadb(&[
        &format!("--ssl-cert={certificate}"),
        &format!("--ssl-key={key}"),
        &report_password,
    ]);
    server.sql(&format!("CREATE USER me@localhost IDENTIFIED BY '{PASSWORD}' REQUIRE SSL"));
    let logins =
        [format!("MYSQL_PWD={PASSWORD}"), format!("printf '[client]\\npassword={PASSWORD}' > .my.cnf;")];
    assert_logs_in_with_tls(
        &desk,
        &format!("mysql://me@localhost:{}", server.port()),
        &[&logins[0], &logins[1]],
    );
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn postgres_over_tls_with_a_password() {
    let desk = Desk::new();
    let [_, certificate, key] = certificates(&desk);
    std::fs::write(desk.path("hba"), "local all all trust\nhostssl all all all scram-sha-256\n").unwrap();
    let server = Server::postgres(&[
        "--ssl=on",
        &format!("--ssl_cert_file={certificate}"),
        &format!("--ssl_key_file={key}"),
        &format!("--hba_file={}", desk.path("hba").display()),
        &format!("--primary_conninfo=password={PASSWORD}"),
    ]);
    server.sql(&format!("CREATE USER me SUPERUSER PASSWORD '{PASSWORD}'"));
    let logins = [format!("PGPASSWORD={PASSWORD}"), format!("echo '*:*:*:me:{PASSWORD}' > .pgpass;")];
    assert_logs_in_with_tls(
        &desk,
        &format!("postgres://me@localhost:{}", server.port()),
        &[&logins[0], &logins[1]],
    );
}

#[test]
#[ignore = "needs Redis and openssl"]
fn redis_over_tls_with_a_password() {
    let desk = Desk::new();
    let [authority, certificate, key] = certificates(&desk);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let options = format!(
        "--tls-port {port} --tls-cert-file {certificate} --tls-key-file {key} --tls-ca-cert-file {authority} \
         --tls-auth-clients no --requirepass {PASSWORD}"
    );
    let _server = Server::redis(&Vec::from_iter(options.split(' ')));
    assert_logs_in_with_tls(
        &desk,
        &format!("rediss://localhost:{port}"),
        &[&format!("REDISCLI_AUTH={PASSWORD}")],
    );
}

#[test]
#[ignore = "needs MariaDB, PostgreSQL and Redis"]
fn it_leaves_out_its_own_queries_and_survives_a_restart() {
    for (mut server, url) in [
        (Server::mariadb(&[]), "mysql://root@127.0.0.1"),
        (Server::postgres(&["--autovacuum=off"]), "postgres://postgres@127.0.0.1"),
        (Server::redis(&[]), "redis://127.0.0.1"),
    ] {
        let desk = Desk::new();
        let recorder = desk.start("--no-bpf --quiet --interval 100ms", crate::NO_COMMAND);
        let poller = desk.shell(&format!("exec hostprof-feed poll {url}:{} --interval 100ms", server.port()));
        let counts = |feed| {
            let windows = desk.recording_so_far().windows;
            Vec::from_iter(windows.iter().filter(|window| window.feed == feed).map(|window| window.ops))
        };
        wait_until(|| counts(0).len() >= 8, || poller.output());
        assert!(counts(0).iter().sum::<f64>() <= 2.0, "{url} was idle, and counted {:?}", counts(0));
        server.restart();
        poller.wait_to_say("the server is back");
        let before = desk.recording_so_far().windows.len();
        wait_until(|| desk.recording_so_far().windows.len() > before + 1, || poller.output());
        assert_eq!(desk.stop(recorder).runs.len(), 1, "{url}");
    }
}

#[test]
#[ignore = "needs MariaDB and python3"]
fn a_diff_shows_the_setting_that_was_changed_between_two_runs() {
    let (desk, server) = (Desk::new(), Server::mariadb(&["--innodb-flush-log-at-trx-commit=0"]));
    let _service = desk.serve("", &format!("--no-bpf --pid {}", server.pid()));
    let url = format!("mysql://root@localhost?socket={}", server.socket().display());
    let _poller = desk.shell(&format!("exec hostprof-feed poll '{url}' --settings-only --interval 100ms"));
    desk.run("sleep 0.5; load 1 100 | hostprof-feed");
    desk.runs(1);
    server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 1");
    desk.run("sleep 0.5; load 1 50 | hostprof-feed");
    desk.runs(2);
    let diff = desk.json("diff kept/last~1 kept/last");
    let of_server = |setting: &&serde_json::Value| setting["name"].as_str().unwrap().starts_with("server.");
    let changed = Vec::from_iter(diff["settings"].as_array().unwrap().iter().filter(of_server));
    let [setting] = changed[..] else { panic!("{changed:?}") };
    let shown = ["name", "before", "after"].map(|key| setting[key].as_str().unwrap());
    assert_eq!(shown, ["server.innodb_flush_log_at_trx_commit", "0", "1"]);
}

/// The server's settings, as one brief `poll` records them. `login` is a shell prefix.
fn polled_settings(login: &str, url: &str) -> BTreeMap<String, String> {
    let desk = Desk::new();
    let recorder = desk.listen();
    desk.run(&format!("HOME=$PWD {login} hostprof-feed poll '{url}' --interval 100ms --duration 100ms"));
    desk.stop(recorder);
    assert!(!std::fs::read_to_string(desk.path("run.json")).unwrap().contains(DIGITS));
    let all = desk.recording("run.json").settings.into_iter().flat_map(|settings| settings.values);
    let polled = all.filter_map(|(name, value)| Some((name.strip_prefix("server.")?.to_owned(), value)));
    let settings = BTreeMap::from_iter(polled);
    assert!(settings["version"].starts_with(char::is_numeric), "{url}: {settings:?}");
    settings
}

/// Gives the paths of an X.509 v1 certificate and its key.
fn version_1_certificate(desk: &Desk) -> [String; 2] {
    desk.run(
        "openssl req -new -newkey rsa:2048 -nodes -subj /CN=db -keyout v1.key -out v1.csr
         openssl req -help 2>&1 | grep -q x509v1 && old=-x509v1 || old='-x509 -config /dev/null'
         openssl req $old -in v1.csr -key v1.key -days 2 -out v1.pem
         chmod 600 v1.key; [ $EUID != 0 ] || chown nobody v1.key
         openssl x509 -in v1.pem -text | grep -q 'Version: 1'",
    );
    ["v1.pem", "v1.key"].map(|name| desk.path(name).display().to_string())
}

#[test]
#[ignore = "needs MariaDB, PostgreSQL, Redis and openssl"]
fn a_version_1_certificate_serves_where_none_is_verified() {
    let desk = Desk::new();
    let [certificate, key] = version_1_certificate(&desk);
    std::fs::write(desk.path("hba"), "local all all trust\nhostssl all all all trust\n").unwrap();
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        let options = format!(
            "--ssl=on --ssl_cert_file={certificate} --ssl_key_file={key} --ssl_max_protocol_version={protocol} --hba_file={}",
            desk.path("hba").display()
        );
        let server = Server::postgres(&Vec::from_iter(options.split(' ')));
        let url = format!("postgres://postgres@127.0.0.1:{}?sslmode", server.port());
        for mode in ["prefer", "require"] {
            polled_settings("", &format!("{url}={mode}"));
        }
        let verified = desk.shell(&format!("hostprof-feed poll '{url}=verify-full' --duration 100ms")).ends();
        assert_eq!(verified.status.code(), Some(2), "{verified:?}");
    }

    let server = Server::mariadb(&[&format!("--ssl-cert={certificate}"), &format!("--ssl-key={key}")]);
    server.sql("CREATE USER me@localhost REQUIRE SSL");
    for mode in ["prefer", "require"] {
        polled_settings("", &format!("mysql://me@127.0.0.1:{}?sslmode={mode}", server.port()));
    }

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let options =
        format!("--tls-port {port} --tls-cert-file {certificate} --tls-key-file {key} --tls-auth-clients no");
    let _server = Server::redis(&Vec::from_iter(options.split(' ')));
    polled_settings("", &format!("redis://127.0.0.1:{port}?sslmode=require"));
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn postgres_is_reached_wherever_psql_reaches_it() {
    let desk = Desk::new();
    let [_, certificate, key] = certificates(&desk);
    std::fs::write(desk.path("hba"), "local all all trust\nhostnossl all all all trust\n").unwrap();
    let options = format!(
        "--ssl=on --ssl_cert_file={certificate} --ssl_key_file={key} --hba_file={}",
        desk.path("hba").display()
    );
    let server = Server::postgres(&Vec::from_iter(options.split(' ')));
    let (directory, port) = (server.directory().display().to_string(), server.port());
    polled_settings("", &format!("postgres://postgres@?host={directory}&port={port}&sslmode=require"));
    polled_settings("", &format!("postgres://postgres@{}:{port}", directory.replace('/', "%2F")));
    polled_settings("", &format!("postgres://postgres@?socket={}", server.socket().display()));
    polled_settings(&format!("PGHOST={directory} PGPORT={port}"), "postgres://postgres@");
    // The server offers TLS, and then lets in only those who do without.
    polled_settings("", &format!("postgres://postgres@127.0.0.1:{port}"));
}

#[test]
#[ignore = "needs MariaDB"]
fn mariadb_with_an_ed25519_login() {
    let server = Server::mariadb(&["--plugin-load-add=auth_ed25519"]);
    server.sql(&format!("CREATE USER me@localhost IDENTIFIED VIA ed25519 USING PASSWORD('{DIGITS}')"));
    polled_settings(&format!("MYSQL_PWD={DIGITS}"), &format!("mysql://me@127.0.0.1:{}", server.port()));
}

/// Of the names in `tuning`, the server's own list, only `lost` may have lost their values.
fn assert_keeps(settings: &BTreeMap<String, String>, tuning: &str, lost: &[&str]) {
    assert!(tuning.lines().count() > 100, "{tuning}");
    let is_lost = |name: &&str| settings.get(*name).is_some_and(|value| value == HIDDEN);
    assert_eq!(Vec::from_iter(tuning.lines().filter(is_lost).filter(|name| !lost.contains(name))), [""; 0]);
    assert!(tuning.lines().filter(|name| !settings.contains_key(*name)).count() < 12);
}

#[test]
#[ignore = "needs MariaDB, PostgreSQL, Redis and openssl"]
fn every_tuning_variable_is_kept_and_no_password() {
    let desk = Desk::new();
    desk.run(&format!(
        "echo \"1;$(openssl rand -hex 32)\" | openssl enc -aes-256-cbc -md sha1 -pass pass:{DIGITS} -out keys"
    ));
    let server = Server::mariadb(&[
        "--plugin-load-add=file_key_management",
        &format!("--file-key-management-filename={}", desk.path("keys").display()),
        &format!("--file-key-management-filekey={DIGITS}"),
        &format!("--report-password={DIGITS}"),
    ]);
    let settings = polled_settings("", &format!("mysql://root@127.0.0.1:{}", server.port()));
    assert_eq!([&settings["file_key_management_filekey"], &settings["report_password"]], [HIDDEN; 2]);
    let tuning = server.sql(
        "SELECT lower(variable_name) FROM information_schema.system_variables \
         WHERE variable_type <> 'VARCHAR' AND variable_scope <> 'SESSION ONLY'",
    );
    assert_keeps(&settings, &tuning, &["disconnect_on_expired_password", "old_passwords", "secure_auth"]);

    let server = Server::postgres(&[&format!("--primary_conninfo=password={DIGITS}")]);
    let settings = polled_settings("", &format!("postgres://postgres@127.0.0.1:{}", server.port()));
    assert_keeps(&settings, &server.sql("SELECT name FROM pg_settings WHERE vartype <> 'string'"), &[]);

    let server = Server::redis(&["--masterauth", DIGITS]);
    let settings = polled_settings("", &format!("redis://127.0.0.1:{}", server.port()));
    let names = Vec::from_iter(server.sql("CONFIG GET *").lines().step_by(2).map(String::from)).join("\n");
    let free_text = ["bind", "proc-title-template", "syslog-ident", "syslog-facility"];
    let secrets = ["masterauth", "requirepass", "tls-key-file-pass", "tls-client-key-file-pass"];
    assert_keeps(&settings, &names, &[free_text, secrets].concat());
}
