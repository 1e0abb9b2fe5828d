//! `/metrics` as promtool, a real Prometheus and the dashboard see it.

use crate::fixture::{Desk, assert_within, wait_until};
use crate::{printed, quoted};
use hostprof_testbed::servers::Server;
use serde_json::Value;
use std::net::TcpListener;

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value =
        serde_json::from_str(include_str!("../../../../packaging/grafana-dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten();
    let queries = targets.map(|target| target["expr"].as_str().unwrap());
    // A variable's `label_values(SELECTOR, LABEL)` has values if some series has that label.
    let variables = dashboard["templating"]["list"].as_array().unwrap().iter().filter_map(|variable| {
        let (selector, label) =
            variable["query"].as_str()?.strip_prefix("label_values(")?.rsplit_once(", ")?;
        Some(format!("count by ({label} ({selector})"))
    });
    let filled = |query: String| {
        query.replace("$instance", ".*").replace("$server", ".*").replace("$__rate_interval", "1m")
    };
    queries.map(String::from).chain(variables).map(filled).collect()
}

#[test]
#[ignore = "needs root, MariaDB, sysbench, curl and Prometheus"]
fn prometheus_scrapes_it_and_each_query_of_the_dashboard_has_data() {
    let (desk, server) = (Desk::new(), Server::mariadb(&[]));
    server.sysbench_prepare(1, 2000);
    let service = desk.serve("", &format!("--pid {} --listen 0", server.pid()));
    let port = printed(&service.output(), "serving http://127.0.0.1:");
    let own_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let config = format!(
        "scrape_configs: [{{job_name: hostprof, scrape_interval: 1s, static_configs: [{{targets: ['127.0.0.1:{port}']}}]}}]"
    );
    std::fs::write(desk.path("prometheus.yml"), config).unwrap();
    let prometheus = desk.shell(&format!(
        "exec prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:{own_port}"
    ));
    let load = quoted(&server.sysbench("oltp_write_only", &["--threads=8", "--time=600"]));
    let load = desk.shell(&format!("{load} | hostprof-feed"));
    prometheus.wait_to_say("ready to receive");

    let has_data = |query: &String| {
        let mut curl = desk.command("curl");
        curl.args(["-sS", "--noproxy", "*", "--data-urlencode", &format!("query={query}")]);
        let answer = curl.arg(format!("http://127.0.0.1:{own_port}/api/v1/query")).output().unwrap().stdout;
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        assert_eq!(answer["status"], "success", "{query}: {answer}");
        answer["data"]["result"].as_array().unwrap().iter().any(|series| series["value"][1] != "NaN")
    };
    let waiting = std::cell::RefCell::new(dashboard_queries());
    assert!(waiting.borrow().len() > 20);
    let all_have_data = || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        waiting.borrow_mut().retain(|query| !has_data(query));
        waiting.borrow().is_empty()
    };
    wait_until(all_have_data, || format!("no data for {waiting:#?}"));

    drop(load);
    desk.runs(1);
    let page = desk.run(&format!("curl -sSf --noproxy '*' http://127.0.0.1:{port}/metrics | tee page"));
    desk.run("promtool check metrics < page");
    println!("{} series in {} bytes", page.lines().filter(|line| !line.starts_with('#')).count(), page.len());
    let history = desk.report("kept/5m-ago..now");
    let fsync = printed(&page, r#"hostprof_thread_seconds_total{server="mariadbd",class="fsync"}"#);
    assert_within(5.0, fsync, history.class("fsync"), "fsync seconds");
    let work = history.number("/throughput/mean")
        * (history.number("/throughput/end_s") - history.number("/throughput/start_s"));
    assert_within(
        5.0,
        printed(&page, r#"hostprof_work_total{server="mariadbd",side="client",unit="transactions"}"#),
        work,
        "work",
    );
}
