//! `poll`: logins, settings and restarts.

use crate::fixture::{Desk, wait_until};
use hostprof_testbed::servers::Server;
use std::net::TcpListener;

const PASSWORD: &str = "hunter2-of-the-test";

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
