//! `--hide-names`.

use crate::made::{Desk, assert_says};
use crate::shop::{PLANTED, shop};
use serde_json::Value;
use std::process::Command;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.save("acme1", shop(1000.0, 1.0)).save("acme2", shop(500.0, 2.0));
    desk
}

#[track_caller]
fn assert_hidden(line: &str, output_of: impl Fn(&str) -> String) {
    let planted = |output: &str| PLANTED.iter().find_map(|name| output.to_lowercase().find(name));
    assert!(planted(&output_of(line)).is_some(), "{line} shows no name even without --hide-names");
    let hidden = output_of(&format!("{line} --hide-names"));
    let context = planted(&hidden).map(|at| {
        String::from_iter(hidden[hidden.floor_char_boundary(at.saturating_sub(80))..].chars().take(160))
    });
    assert_eq!(context, None, "{line}");
}

#[test]
fn no_output_holds_a_planted_name() {
    let desk = desk();
    let commands =
        ["report acme2 --from acme_backup", "diff acme1 acme2", "table acme1 acme2 --base acme-500"];
    for command in commands {
        for format in ["text", "markdown", "json", "html"] {
            assert_hidden(&format!("{command} --full --format {format}"), |line| desk.text(line));
        }
    }
    for options in ["", " --by-statement", " --format folded", " --format folded --by-statement"] {
        assert_hidden(&format!("export acme2{options}"), |line| desk.text(line));
    }
    assert_hidden("export acme2 -o out.pb.gz", |line| {
        desk.text(line);
        let unzipped = Command::new("gzip").arg("-dc").arg(desk.0.path().join("out.pb.gz")).output().unwrap();
        String::from_utf8_lossy(&unzipped.stdout).into()
    });

    for folder in ["kept/runs", "kept/.index"] {
        std::fs::create_dir_all(desk.0.path().join(folder)).unwrap();
    }
    desk.save("kept/runs/acme-1.json", shop(500.0, 2.0)).write("kept/.index/runs@acmed@0@acme-1", "");
    for format in ["text", "json", "names"] {
        assert_hidden(&format!("runs --dir kept --format {format}"), |line| desk.text(line));
    }
}

#[test]
fn masks_change_no_figure_and_pair_the_two_sides() {
    let desk = desk();
    let [plain, hidden] = ["", " --hide-names"].map(|option| desk.json(&format!("diff acme1 acme2{option}")));
    let figures = |diff: &Value, list: &str| {
        Vec::from_iter(diff[list].as_array().unwrap().iter().map(|it| it["change"].as_f64().unwrap()))
    };
    for list in ["causes", "statements"] {
        assert_eq!(figures(&plain, list), figures(&hidden, list));
    }
    assert_eq!(hidden["statements"][0]["text"], "SELECT name_a FROM schema_a.table_a? WHERE name_b = ?");
    assert_eq!(hidden["statements"][0]["presence"], "both");
    assert_eq!(plain["settings"].as_array().unwrap().len(), hidden["settings"].as_array().unwrap().len());
    let text = desk.words("diff acme1 acme2 --hide-names --full");
    for kept in [
        "O_DIRECT → fsync",
        "sysbench",
        "scan_rows",
        "table_b.ibd",
        "UPDATE table_b SET",
        "index_a",
        "table_a1",
    ] {
        assert_says(&text, kept);
    }
}

#[test]
fn real_recordings_keep_their_causes() {
    for pair in ["mariadb-outage", "mysql-redo", "pg-table-lock-sleeping", "redis-bgsave"] {
        let names = ["before", "after"].map(|side| format!("{pair}.{side}.json.gz"));
        let desk = Desk::with_data("recordings", &[&names[0], &names[1]]);
        let [plain, hidden] = ["", " --hide-names"].map(|option| {
            let diff = desk.json(&format!("diff {}{option}", names.join(" ")));
            let causes = diff["causes"].as_array().unwrap().iter();
            Vec::from_iter(causes.map(|it| format!("{} {:.3}", it["cause"], it["share"].as_f64().unwrap())))
        });
        assert_eq!(plain, hidden, "{pair}");
    }
}
