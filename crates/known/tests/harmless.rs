//! Secrets are left out wherever they stand, and what describes a benchmark is kept.

use hostprof_known::harmless::{HIDDEN, command, label, variable};

/// Words are parted by spaces, and `~` is a space inside one.
fn words(line: &str) -> Vec<String> {
    line.split(' ').map(|word| word.replace('~', " ")).collect()
}

const WITH_SECRETS: &[&str] = &[
    "go-tpc tpcc run -H db1 -p SECRET -T 8",
    "bench.sh postgres -p SECRET",
    "bench.sh pgbench -p SECRET",
    "bench.sh SECRET",
    "./bench --unheard-of=SECRET --unheard-of SECRET -zSECRET -z SECRET",
    "./bench --db-password SECRET --password-db=SECRET --api-key=SECRET --maxPassword=SECRET",
    "tpcc_start -h db1 -u root -pSECRET -w 10",
    "tiup bench tpcc run -p SECRET",
    "cockroach workload run kv postgresql://root:SECRET@db1:26257",
    "cassandra-stress write n=10 -mode native cql3 user=me password=SECRET",
    "clickhouse-benchmark --password SECRET --query SECRET -q SECRET",
    "wrk -H SECRET http://db1/a?key=SECRET",
    "tpcc_load db1 tpcc root SECRET 10",
    "sqlplus scott/SECRET",
    "sqlplus scott/SECRET@db",
    "sqlcmd -U sa -P SECRET",
    "mysql -vpSECRET",
    "mysql -uroot -p SECRET",
    "mysql -e select~SECRET",
    "mysqladmin password SECRET",
    "sysbench --mysql-password=SECRET run",
    "sysbench --pgsql-password SECRET run",
    "mysqlslap -uroot -pSECRET=x --query=SECRET --create=SECRET -q SECRET",
    "redis-benchmark -a SECRET -qa SECRET",
    "redis-benchmark -u redis://SECRET@host",
    "redis-benchmark -n 5 eval SECRET 0 -t SECRET",
    "redis-cli auth SECRET",
    "redis-server --requirepass SECRET --user me on SECRET --masterauth SECRET",
    "memtier_benchmark -a user:SECRET --authenticate=SECRET",
    "pgbench postgres://me:SECRET@host/db",
    "pgbench postgres://me:a@b/SECRET?@host/db",
    "pgbench postgres://host/db?password=a@SECRET",
    "pgbench host=db~password=SECRET",
    "pgbench password=SECRET",
    "pgbench -D pin=SECRET",
    "psql -c SECRET",
    "curl https://hooks.example/SECRET",
    "env PGPASSWORD=SECRET MYSQL_PWD=SECRET ANYTHING=SECRET pgbench",
    "sshpass -p SECRET ssh db1 pgbench",
    "sudo --unheard-of SECRET pgbench",
    "docker run -e MYSQL_ROOT_PASSWORD=SECRET image SECRET",
    "docker login -p SECRET",
    "ycsb run jdbc -p db.passwd=SECRET -p db.url=jdbc:mysql://h/d;password=SECRET",
    "java -Ddb.password=SECRET -jar load.jar -password SECRET",
    "bash -c SECRET",
    "python3 -c SECRET",
    "mariadbd --file-key-management-filekey=SECRET --loose-file_key_management_filekey SECRET",
    "mysqld --wsrep_sst_auth=user:SECRET --init-connect=SECRET --wsrep-provider-options=a=SECRET",
    "mongod --tlsCertificateKeyFilePassword SECRET --setParameter ldapQueryPassword=SECRET",
    "postgres -c primary_conninfo=password=SECRET -c app.jwt=SECRET",
];

const HARMLESS: &[&str] = &[
    "sysbench oltp_read_write --threads=8 --mysql-socket=/run/m.sock --mysql-user=sb --rand-type=zipfian run",
    "sysbench --db-ps-mode=disable --table-size=100000 --skip_trx=on --point-selects=5 --time 60 run",
    "./tpcc.lua --scale=10 --tables=2 --trx_level=RC --mysql-port=3306 run",
    "pgbench -c 8 -j2 -P 1 -p 5432 -M prepared -T 60 -nS -b select-only@5 postgres",
    "redis-benchmark -p 6379 -t set,get -P 16 -q",
    "memtier_benchmark -s db1 -p 6379 --ratio=1:10 --key-pattern=G:G --key-maximum=1000000 -t 4",
    "mysqlslap -a -c 8,16 --number-of-queries=1000 -e innodb",
    "tpcc_start -h db1 -P 3306 -d tpcc -u root -w 10 -c 8 -r 10 -l 60 -i 1",
    "cockroach workload run kv --concurrency=8 --max-rate=100 --ramp=10s --duration=1m",
    "cassandra-stress write duration=60s no-warmup -rate threads=8 -node db1",
    "clickhouse-benchmark -c 8 -t 60 --cumulative",
    "wrk -t2 -c8 -d30s -R2000 --latency",
    "go-tpc tpcc run --warehouses 100 -T 64 -H db1 --time 1m30s",
    "db_bench -benchmarks=fillrandom,stats --num=1000000 -threads 8 --compression_type=zstd --db=/data",
    "ycsb run jdbc -P workloads/a -p recordcount=1000 -p readproportion=0.95 -threads 8",
    "java -Xmx4g -jar benchbase.jar -b tpcc -c config/tpcc.xml --execute=true",
    "fio --name=a --rw=randread --bs=4k --iodepth=16 --ioengine=io_uring --direct=1",
    "mariadbd --innodb-flush-method=O_DIRECT --innodb-buffer-pool-size=4G --key-buffer-size=8M",
    "postgres -D /data -c synchronous_commit=remote_write --work_mem=64MB",
    "redis-server /etc/redis.conf --appendfsync everysec --io-threads 4 --maxmemory 1gb",
    "mongod --wiredTigerCacheSizeGB 4 --wiredTigerJournalCompressor zstd --setParameter syncdelay=30",
    "./bench.sh --clients 64 --duration=60s",
];

const WRAPPERS: &[&str] = &[
    "sudo -u postgres",
    "env MALLOC_ARENA_MAX=2",
    "ssh -p 2222 postgres@db1",
    "taskset -c 0-3,8",
    "numactl --cpunodebind=0 --",
    "timeout 60s",
    "nice -n 5",
    "hostprof-feed --",
];

/// The command under up to three wrappers, some of which take it as one word.
fn wrapped(line: &str, random: &mut fastrand::Rng) -> Vec<String> {
    let mut line = words(line);
    for _ in 0..random.usize(..4) {
        line = [words(random.choice(WRAPPERS).unwrap()), line].concat();
    }
    match random.choice(["", "", "sh -c", "bash -lc", "ssh db1"]).unwrap() {
        "" => line,
        shell => {
            let quoted = line
                .iter()
                .map(|word| if word.contains([' ', ';']) { format!("'{word}'") } else { word.clone() });
            [words(shell), vec![format!("env {}", Vec::from_iter(quoted).join(" "))]].concat()
        }
    }
}

/// Digits, letters or marks, as people and generators choose them.
fn secret(random: &mut fastrand::Rng) -> String {
    let alphabets = ["123456789", "bcdfghjkmqwz", "ABCXYZabcxyz0189", "abcXYZ019+/=", "abcXYZ019!#%&*@:.,_-"];
    let alphabet = Vec::from_iter(random.choice(alphabets).unwrap().chars());
    let first = alphabet[random.usize(..6)];
    std::iter::once(first)
        .chain((0..random.usize(5..20)).map(|_| *random.choice(&alphabet).unwrap()))
        .collect()
}

#[test]
fn no_planted_secret_is_kept() {
    let mut random = fastrand::Rng::with_seed(1);
    for line in WITH_SECRETS {
        let chosen = ["1234", "hunter2", "c2VjcmV0MQ=="].map(String::from);
        for secret in chosen.into_iter().chain(Vec::from_iter((0..30).map(|_| secret(&mut random)))) {
            let given = wrapped(&line.replace("SECRET", &secret), &mut random);
            let kept = command(&given);
            assert!(!kept.join(" ").contains(&secret[..secret.len().min(6)]), "{given:?} gave {kept:?}");
        }
    }
}

#[test]
fn a_password_may_look_like_an_option() {
    for line in [
        "bench.sh -p -Xy77z",
        "bench.sh --password --Xy77z",
        "redis-benchmark -a -tXy77z",
        "mysql -p -uXy77z",
    ] {
        assert!(!command(&words(line)).join(" ").contains("Xy"), "{line}");
    }
}

#[test]
fn what_shapes_a_benchmark_is_kept_through_wrappers() {
    let mut random = fastrand::Rng::with_seed(2);
    for line in HARMLESS {
        for _ in 0..20 {
            let given = wrapped(line, &mut random);
            assert_eq!(command(&given), given);
        }
    }
}

#[test]
fn the_rest_keeps_its_name() {
    for (line, kept) in [
        ("ssh postgres@db1 go-tpc tpcc run -p 1234 -T 8", "ssh postgres@db1 go-tpc tpcc run -p *** -T 8"),
        ("bench.sh postgres -p 1234 --threads=8 --odd=7", "bench.sh *** -p *** --threads=8 --odd=***"),
        ("mysql -vp1234 -uroot", "mysql -vp*** ***"),
        (
            "docker run --rm -e PGPASSWORD=a postgres:18 pgbench -c 8",
            "docker run --rm -e PGPASSWORD=*** postgres:18 pgbench -c 8",
        ),
        ("sh -c cd~x~&&~PGPASSWORD=a~pgbench~-c~8", "sh -c ***~***~&&~PGPASSWORD=***~pgbench~-c~8"),
        ("pgbench postgres://me:pw@db:5432/shop?ssl=1", "pgbench postgres://me:***@db:5432/shop?***"),
    ] {
        assert_eq!(command(&words(line)), words(kept));
        assert_eq!(command(&words(kept)), words(kept), "a second pass changes nothing");
    }
}

#[test]
fn labels_that_describe_a_run_are_kept() {
    let labels = [
        "build=patched",
        "threads=64",
        "clients=1536",
        "handling=pool-of-threads",
        "synchronous=off",
        "commit=3fa9c1d07",
        "branch=feature/faster-redo",
        "instance=m7i.4xlarge",
        "kernel=6.1.0-13-amd64",
        "date=2026-03-01T10:00:00Z",
        "test=TPC-B (sort of)",
        "test=LRANGE_100 (first 100 elements)",
        "mix=80/20",
        "config=sync_binlog=1",
        "innodb_flush_method=O_DIRECT",
        "server=mariadbd-2",
        "colour=red",
        "volume=gp3",
        "pool=4096",
        "cflags=-O2",
        "pass=2",
    ];
    for (key, value) in labels.map(|text| text.split_once('=').unwrap()) {
        assert_eq!(label(key, value), (key.into(), value.into()));
    }
}

#[test]
fn no_label_or_variable_keeps_a_planted_secret() {
    let mut random = fastrand::Rng::with_seed(3);
    let templates = [
        "dsn=postgres://u:SECRET@h",
        "target=postgres://u:SECRET@h",
        "note=host=db password=SECRET",
        "note=password SECRET",
        "note=scott/SECRET",
        "note=root:SECRET",
        "note=mysql -pSECRET",
        "test=SECRET@example.com",
        "password=SECRET",
        "db_pw=SECRET",
        "apiKey=SECRET",
        "token=SECRET",
        "postgres://u:SECRET@h/db?a=b",
    ];
    for _ in 0..100 {
        let secret = secret(&mut random);
        for text in templates.map(|template| template.replace("SECRET", &secret)) {
            let (key, value) = text.split_once('=').unwrap();
            let kept = label(key, value);
            assert!(!format!("{kept:?}").contains(&secret), "{text} gave {kept:?}");
            assert_eq!(label(&kept.0, &kept.1), kept);
        }
        for name in [
            "file_key_management_filekey",
            "report_password",
            "requirepass",
            "tls-key-file-pass",
            "unheard_of",
        ] {
            assert_eq!(variable(name, &secret), HIDDEN, "{name}");
        }
    }
    for value in ["hunter2", "SECRET", "1234", "807712", "Tr0ub4dor"] {
        assert_eq!(label("unheard-of", value).1, HIDDEN);
    }
}
