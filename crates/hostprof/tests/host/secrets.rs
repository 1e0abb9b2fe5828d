//! A password planted in each place where users put one never reaches the file.

use crate::rig::{Rig, assert_says};

#[test]
#[ignore = "needs root and gcc"]
fn no_password_or_query_reaches_the_file() {
    let rig = Rig::new();
    let secrets = "--password=hunter2a -phunter2b --requirepass hunter2c --wsrep-sst-auth=me:hunter2d \
        '--init-connect=select hunter2e' --source=mysql://me:hunter2f@db/shop?token=hunter2g \
        -c 'primary_conninfo=host=db password=hunter2h' --unheard-of=hunter2i -vphunter2n \
        --file-key-management-filekey=hunter2o scott/hunter2p hunter2q";
    let variables =
        "MYSQL_PWD=hunter2j PGPASSWORD=hunter2k DATABASE_URL=postgres://me:hunter2l@db MALLOC_ARENA_MAX=3";
    let mut target = rig.start(&format!("exec env {variables} ./planted waits table --threads=7 {secrets}"));
    rig.shell(r#"printf '#!/bin/sh\necho hunter2m; while sleep 0.1; do echo {\\"ops\\": 5}; [ ! -e done ] || exit 0; done' > load; chmod +x load"#);
    let load = format!("./load --threads=7 {secrets}");
    let labels = "--label dsn=postgres://me:hunter2r@db --label build=patched";
    let feed = env!("CARGO_BIN_EXE_hostprof-feed");
    let command = format!("env {variables} '{feed}' {labels} -- {load} > /dev/null");
    let recorder = rig.record("recording", &format!("{labels} --pid {} -- {command}", target.pid()));
    // Its waits have their stacks copied, and its arguments lie on its stack.
    target.step();
    rig.shell("touch done");
    let report = recorder.finish();

    let file = rig.text("recording");
    assert_eq!(file.lines().find(|line| line.contains("hunter2")), None);
    assert!(file.contains(r#"{"feed":{"#) && file.contains(r#""dsn":"***""#));
    assert_eq!(report["settings"]["target.option.threads"], "7");
    assert_eq!(report["settings"]["target.env.MALLOC_ARENA_MAX"], "3");
    assert_eq!(report["labels"]["build"], "patched");
    assert_says(&report["command"], "--threads=7");
}
