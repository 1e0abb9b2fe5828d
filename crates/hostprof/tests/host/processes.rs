//! Targets whose processes do not keep the usual shape.

use crate::rig::{Rig, assert_near, figure, total};

#[test]
fn a_descendant_that_leaves_its_parent_is_still_the_commands() {
    let rig = Rig::new();
    let work = "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; times > times; echo $$ > pid";
    std::fs::write(rig.path("work"), work).unwrap();
    // It ends only once the daemon has exited and been waited for.
    let command = "sh -c '(setsid sh work &); until [ -s pid ] && [ ! -e /proc/$(cat pid) ]; do sleep 0.2; done; rm pid'";
    let beside = format!("--pid {}", std::process::id());
    for (file, options, key) in [("target", "", "target.cpu"), ("load", &beside, "cpu.load_generator")] {
        let report = rig.record(file, &format!("--no-bpf --interval 200ms {options} -- {command}")).finish();
        // The first line is the shell's own user and system time, such as `0m0.31s 0m0.00s`.
        let seconds = |time: &str| time[2..time.len() - 1].parse::<f64>().unwrap();
        let own = rig.text("times").split_whitespace().take(2).map(seconds).sum();
        assert_near(key, total(&report, key), own, 0.2, 0.06);
    }
}

#[test]
#[ignore = "needs gcc"]
fn a_process_whose_main_thread_has_exited_reads_as_any_other() {
    let rig = Rig::new();
    let source = r#"#include <fcntl.h>
        #include <pthread.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        char memory[50 << 20];
        void *wait_for_end(void *first) {
            pthread_join((pthread_t)first, NULL);
            puts("ready");
            fflush(stdout);
            while (getchar() != EOF) {}
            _exit(0);
        }
        int main(void) {
            memset(memory, 1, sizeof memory);
            open("table.ibd", O_CREAT | O_RDWR, 0600);
            pthread_t thread;
            pthread_create(&thread, NULL, wait_for_end, (void *)pthread_self());
            pthread_exit(NULL);
        }"#;
    std::fs::write(rig.path("headless.c"), source).unwrap();
    let target = rig.start("gcc -pthread -o headless headless.c; exec ./headless --cache-size=7");
    let report = rig.record("recording", &format!("--no-bpf -d 200ms --pid {}", target.pid())).finish();
    assert_near("private MiB", figure(&report, "memory.anonymous"), 50.0, 0.0, 2.0);
    assert_eq!(figure(&report, "target.threads"), 1.0);
    assert!(figure(&report, "limit.used.open_files") >= 4.0 && figure(&report, "limit.used.mappings") > 5.0);
    assert_eq!(report["collectors"]["network"]["status"], "active");
    assert_eq!(report["settings"]["target.option.cache_size"], "7");
    assert!(report["settings"]["storage.data.filesystem"].is_string(), "{}", report["settings"]);
}
