use crate::made::{Desk, Made, assert_near, assert_says};
use crate::shop::shop;
use crate::traced::server;
use serde_json::json;

#[test]
fn runs_are_laid_out_by_their_labels() {
    let desk = Desk::new();
    let mut files = Vec::new();
    for (allocator, means) in [("glibc", [1000.0, 3000.0, 2400.0]), ("jemalloc", [1000.0, 4000.0, 9000.0])] {
        for (threads, mean) in ["4", "16", "128"].into_iter().zip(means).rev() {
            for (repeat, scale) in [("1", 1.0), ("2", 0.99), ("3", 1.3)] {
                let made =
                    Made::of(&[mean * scale; 10]).label("allocator", allocator).label("threads", threads);
                files.push(format!("{allocator}-{threads}-{repeat}"));
                desk.save(&files[files.len() - 1], made.label("repeat", repeat).label("cost_per_hour", "2"));
            }
        }
    }
    let line = format!("table {}", files.join(" "));
    let table = desk.json(&line);
    assert_eq!(table, desk.json(&format!("{line} --by threads --by allocator")));
    assert_eq!(
        (&table["rows"], &table["columns"]),
        (&json!(["4", "16", "128"]), &json!(["glibc", "jemalloc"]))
    );
    let cell = &table["cells"][5];
    for (key, expected) in
        [("runs", 3.0), ("median", 9000.0), ("ratio", 3.75), ("per_dollar", 9000.0 * 1800.0)]
    {
        assert_near(&cell[key], expected, 1e-6);
    }
    let text = desk.words(&line);
    assert_says(&text, "glibc stops scaling at threads = 16; −20% from there to 128");
    assert_says(&text, "jemalloc still scales at threads = 128");
    assert_near(&desk.json(&format!("{line} --base jemalloc"))["cells"][2]["ratio"], 0.75, 1e-9);
    assert_says(&desk.words(&format!("{line} --by threads")), "differ in allocator are counted as repeats");
    assert_says(&desk.error(&format!("{line} --by thread")), "no run has the label `thread`");
}

#[test]
fn a_sweep_is_one_table_with_both_sides_of_each_figure() {
    let desk = Desk::new();
    let run = |rate: f64| {
        server(rate, 30, None)
            .with_windows(|window| window.mean_latency_us = Some(4e6 / rate))
            .label("threads", "4")
    };
    desk.save("a", run(1000.0)).save("b", run(500.0));
    let markdown = desk.text("table --before a --after b --by threads --format markdown");
    assert_eq!(
        Vec::from_iter(markdown.lines().filter(|line| line.starts_with('|')).take(3)),
        [
            "| threads | tps | ratio | latency ms | CPU ms/tx | cause |",
            "| :-- | --: | :-- | --: | --: | :-- |",
            "| 4 | 1,000 → 500 | **×0.50** | 4.00 → 8.00 | 1.00 → 2.00 | lock 75% |",
        ]
    );
}

#[test]
fn markdown_names_the_versions_the_load_and_the_labels() {
    let desk = Desk::new();
    desk.save("a", shop(1000.0, 1.0)).save("b", shop(500.0, 2.0));
    for line in ["report b", "diff a b", "table a b", "table --before a --after b --by threads"] {
        let markdown = desk.text(&format!("{line} --format markdown"));
        let unfolded = markdown.split("<details>").map(|part| part.rsplit("</details>").next().unwrap());
        let unfolded = String::from_iter(unfolded);
        assert_says(&unfolded, "acmed 11.4.2-MariaDB");
        assert_says(&unfolded, "| load | /opt/acme/sysbench --mysql-host=db.acme.com");
    }
    let diff = desk.words("diff a b --hide-names");
    assert_says(&diff, "server before process_a 10.11.6-MariaDB server after process_a 11.4.2-MariaDB");
    assert_says(&desk.words("diff a b"), "labels before cluster=acme-1000 labels after cluster=acme-500");
}
