//! The tables of `docs/metrics.md` are the metrics' declarations.

use hostprof_recording::{Kind, Metric, metrics};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/metrics.md");
const MARKER: &str =
    "<!-- Generated from here on: UPDATE_DOCS=1 cargo test -p hostprof --test host manual -->\n";

fn tables(mut metrics: Vec<&Metric>) -> String {
    let family = |metric: &Metric| metric.name.split('.').next().unwrap_or_default().to_owned();
    metrics.sort_by_key(|metric| family(metric));
    let mut text = String::new();
    for group in metrics.chunk_by(|one, other| family(one) == family(other)) {
        text +=
            &format!("\n### {}\n\n| Metric | Kind | Unit | Meaning |\n|---|---|---|---|\n", family(group[0]));
        for Metric { name, kind, unit, help } in group {
            let kind = match kind {
                Kind::Counter => "counter",
                Kind::Gauge => "gauge",
                Kind::Histogram => "histogram",
            };
            text += &format!("| `{name}` | {kind} | {unit} | {help} |\n");
        }
    }
    text
}

#[test]
fn the_page_of_metrics_is_current() {
    let page = std::fs::read_to_string(PATH).unwrap();
    let (prose, written) = page.split_once(MARKER).unwrap();
    let declared = tables(metrics::ALL.into());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, [prose, MARKER, &declared].concat()).unwrap();
    } else {
        assert!(written == declared, "docs/metrics.md is stale. {MARKER}");
    }
}
