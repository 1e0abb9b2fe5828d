use crate::*;

#[test]
fn a_refusal_names_its_own_cause() {
    let crashed = format!("{SYSBENCH_BANNER}Segmentation fault (core dumped)\n");
    let fatal = format!("{SYSBENCH_BANNER}FATAL: Table 'sbtest1' doesn't exist\n");
    for (log, cause) in [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (&"x".repeat(20_000), "over 16 KiB"),
        ("sysbench 1.0.20 (using system LuaJIT 2.1)\ninvalid option: --tabels=2\n", "fatal error"),
        (&crashed, "crashed"),
        (&fatal, "fatal error"),
        (SYSBENCH_BANNER, "ends before the first report"),
        ("sysbench 1.0.20 (using system LuaJIT 2.1)\nCreating table 'sbtest1'...\n", "prepare"),
        (
            "pgbench: error: connection to server failed\npgbench: error: could not create connection\n",
            "could not connect",
        ),
        ("pgbench: error: could not count number of branches\n", "fatal error"),
        ("creating tables...\ncreating primary keys...\n", "pgbench -i"),
        ("Could not connect to Redis at 127.0.0.1:6379: Connection refused\n", "could not connect"),
        ("RocksDB:    version 7.8.3\nopen error: IO error: No such file\n", "fatal error"),
        (
            "[RUN #1] Preparing benchmark client...\nConnection error: Connection refused\n",
            "could not connect",
        ),
        ("procs ---memory---\n r  b   swpd   free   buff\n 1  0  0 9 9\n", "vmstat, which measures the host"),
        ("avg-cpu:  %user   %nice %system %iowait\n", "iostat, which measures the host"),
        ("This is ApacheBench, Version 2.3\n", "ApacheBench, which hostprof does not read"),
        (
            "x: (g=0): rw=read, bs=4k, ioengine=psync, iodepth=1\nRun status group 0 (all jobs):\n",
            "fatal error",
        ),
        ("unable to connect to db1:80 Connection refused\n", "could not connect"),
        ("mariadb-slap: Error when connecting to server: Can't connect\n", "could not connect"),
        ("Loaded 1 queries.\nAn error occurred while processing query:\n", "fatal error"),
        ("time,hit rate\n1,99\n2,98\n", "--throughput-column"),
        ("1,1000\n2,1000\n", "no header"),
        ("Buy milk.\n", "not a hostprof recording"),
    ] {
        let error = try_runs(&[log]).unwrap_err();
        assert!(
            error.contains(cause) && !error.contains("--report-interval") && !error.contains("-P 1"),
            "{log}: {error}"
        );
    }
}
