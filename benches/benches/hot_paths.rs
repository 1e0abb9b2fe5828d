//! What runs for every tick, line or statement: `cargo bench -p hostprof-benches`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use hostprof_collect::host::{Host, Options};
use hostprof_feed::Import;
use hostprof_recording::{Encoder, Header, Readings, Recording, Writer};
use hostprof_statements::{Dialect, Shapes, shape};

fn ticks(criterion: &mut Criterion) {
    let mut host = Host::new(&[std::process::id()], Options { bpf: false, ..Options::default() }).unwrap();
    let (mut readings, mut at_us) = (Readings::default(), 0);
    criterion.bench_function("read the host", |bencher| {
        bencher.iter(|| {
            at_us += 1_000_000;
            readings.0.clear();
            host.read(at_us, &mut readings)
        })
    });

    let file = tempfile::NamedTempFile::new().unwrap();
    let write_an_hour = || {
        let mut writer = Writer::new(file.reopen().unwrap(), &Header::default()).unwrap();
        let mut encoder = Encoder::default();
        for second in 1..=3600 {
            writer.append(&encoder.tick(second * 1_000_000, &readings, None)).unwrap();
        }
    };
    criterion.bench_function("write an hour of ticks", |bencher| bencher.iter(write_an_hour));
    write_an_hour();
    let bytes = std::fs::read(file.path()).unwrap();
    criterion.bench_function("read an hour of ticks", |bencher| {
        bencher.iter(|| Recording::parse(&bytes).unwrap())
    });
}

/// This host's files, with each CPU's line and each device's repeated. The kernel's side is left out.
fn large_hosts(criterion: &mut Criterion) {
    let line_of = |file, start| {
        let text = std::fs::read_to_string(file).unwrap();
        let line = text.lines().filter(|line| line.starts_with(start)).max_by_key(|line| line.len()).unwrap();
        line.split_whitespace().map(String::from).collect::<Vec<_>>()
    };
    let (times, counters) =
        (line_of("/proc/stat", "cpu0")[1..].join(" "), line_of("/proc/diskstats", "")[3..].join(" "));
    for count in [26, 256] {
        let root = tempfile::tempdir().unwrap();
        let write = |name: &str, line: &dyn Fn(u32) -> String| {
            std::fs::create_dir_all(root.path().join("proc")).unwrap();
            std::fs::write(root.path().join(name), (0..count).map(line).collect::<String>()).unwrap();
        };
        write("proc/stat", &|cpu| format!("cpu{cpu} {times}\n"));
        write("proc/diskstats", &|device| format!("259 {device} nvme{device}n1 {counters}\n"));
        let mut host =
            Host::new(&[], Options { root: root.path().into(), bpf: false, ..Options::default() }).unwrap();
        let (mut readings, mut encoder) = (Readings::default(), Encoder::default());
        criterion.bench_function(&format!("a tick of {count} CPUs and as many devices"), |bencher| {
            bencher.iter(|| {
                readings.0.clear();
                (host.read(1, &mut readings), encoder.tick(1, &readings, None))
            })
        });
    }
}

fn logs(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("import a pgbench log");
    for lines in [3_600, 36_000] {
        let line =
            |second| format!("progress: {second}.0 s, 8250.1 tps, lat 0.968 ms stddev 0.412, 0 failed\n");
        let log: String = (1..=lines).map(line).collect();
        group.throughput(Throughput::Bytes(log.len() as u64));
        group.bench_function(format!("{lines} lines"), |bencher| {
            bencher.iter(|| {
                let mut import = Import::default();
                import.read("pgbench.log", log.as_bytes()).unwrap();
                import.finish()
            })
        });
    }
}

fn statements(criterion: &mut Criterion) {
    let rows = ["(4711, 50123, '68487932199-96439406143-93774651418', NULL)"; 20].join(", ");
    let columns = ["orders.delivery_address AS orders_delivery_address"; 18].join(", ");
    for (name, text) in [
        ("a point select", "SELECT c FROM sbtest7 WHERE id=50123".into()),
        ("an insert of many rows", format!("INSERT INTO sbtest7 (id, k, c, pad) VALUES {rows}")),
        ("a select of many columns", format!("SELECT {columns} FROM orders WHERE orders.id = 7")),
    ] {
        let (copied, mut shapes) = (&text.as_bytes()[..text.len().min(1024)], Shapes::default());
        criterion.bench_function(&format!("shape and number {name}"), |bencher| {
            bencher.iter(|| {
                let shape = shape(Dialect::MySql, copied, copied.len() < text.len()).unwrap();
                shapes.number(&shape, 1, 0.0)
            })
        });
    }
}

criterion_group!(benches, statements, ticks, large_hosts, logs);
criterion_main!(benches);
