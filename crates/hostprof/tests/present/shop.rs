//! A made-up server with statements, whose every figure is known, and with a name wherever one can stand.

use crate::made::Made;
use hostprof_recording::metrics::{DISK_WRITES, NET_RECEIVED, TARGET_CPU_USER};
use hostprof_recording::{
    Catalog, Client, Collector, Counter, Device, Encoder, Entry, Frame, Histogram, Index, Module, Notice,
    PollEncoder, Readings, Rival, Rows, SessionGroup, Settings, Site, Statement, StatementTick, Status,
    ThreadTick, WaitKind,
};

/// Each name holds the first, and each address the second.
pub const PLANTED: [&str; 2] = ["acme", "10.9.8."];
pub const SELECT: &str = "SELECT acme_price FROM acme_shop.acme_orders? WHERE acme_id = ?";
pub const UPDATE: &str = "UPDATE acme_stock SET acme_count = acme_count - ? WHERE acme_id = ?";
pub const STALL_S: usize = 20;
const SECONDS: usize = 30;

/// Four clients do `rate` transactions a second. Each second [`SELECT`] has `scanning` seconds on a CPU, and
/// [`UPDATE`] has half a second of fsync. In second [`STALL_S`] all wait for a lock of a session on another host.
pub fn shop(rate: f64, scanning: f64) -> Made {
    let rates = (0..SECONDS).map(|at| if at == STALL_S { 0.0 } else { rate + (at % 3) as f64 - 1.0 });
    let mut encoder = Encoder::default();
    let ticks = (0..SECONDS).flat_map(|at| {
        let mut readings = Readings::default();
        readings.value(&DISK_WRITES, "acme--vg-data", 100 + at as u64);
        readings.value(&NET_RECEIVED, "acme0", 1_000_000 * at as u64);
        readings.missing(&TARGET_CPU_USER, "", "cannot read /sys/fs/cgroup/acme.slice/cpu.stat");
        let threads = if at == STALL_S { stalled() } else { working(scanning, at) };
        encoder.tick((at as u64 + 1) * 1_000_000, &readings, Some(threads))
    });
    Made::default()
        .run(&[("test", "acme_checkout.lua"), ("threads", "4")], &Vec::from_iter(rates))
        .with_windows(|window| window.clients = Some(4))
        .with_entries(definitions(rate).into_iter().chain(ticks).chain(polled(rate)))
        .with_header(|header| {
            let command =
                "/opt/acme/sysbench --mysql-host=db.acme.com --mysql-db=acme_shop /opt/acme.lua run";
            header.command = command.split(' ').map(String::from).collect();
            header.target = Some("acmed".into());
            header.interval_us = 1_000_000;
        })
        .label("cluster", &format!("acme-{rate}"))
        .mark("acme_backup", 3)
}

fn definitions(rate: f64) -> Vec<Entry> {
    let names =
        ["dispatch_command", "scan_rows", "fdatasync", "MDL_context::acquire_lock", "pthread_cond_timedwait"];
    let frames = names.map(|name| Frame { module: 0, offset: 0, name: Some(name.into()) });
    let site = |kind| Site { kind, process: "acmed".into(), thread: "acme_worker".into(), ..Site::default() };
    let file = Site {
        file: Some("acme_shop/acme_stock.ibd".into()),
        device: Some("253:0".into()),
        ..site(WaitKind::Sync)
    };
    let settings = [
        ("target.binary", "/opt/acme/bin/acmed".into()),
        ("target.env.LD_PRELOAD", format!("/opt/acme/libacme{rate}.so")),
        ("target.option.datadir", format!("/srv/acme/{rate}")),
        ("storage.data.device", format!("acme--vg-{rate}")),
        ("storage.data.mount_options", format!("rw,fsc=acme{rate}")),
        ("server.version", if rate < 1000.0 { "11.4.2-MariaDB" } else { "10.11.6-MariaDB" }.into()),
        ("server.hostname", format!("acme{rate}")),
        ("server.bind_address", format!("10.9.8.{}", rate / 100.0)),
        ("server.shared_preload_libraries", format!("acme_{rate}")),
        ("server.innodb_flush_method", if rate < 1000.0 { "fsync" } else { "O_DIRECT" }.into()),
    ];
    let notice = |source: &str, text: &str| {
        Entry::Notice(Notice { at_us: 5, source: source.into(), text: text.into() })
    };
    let group = |client, pace| Entry::SessionGroup(SessionGroup { client, pace, shares_thread: false });
    let shape = |text: &str| Entry::Statement(Statement::Shape(text.into()));
    vec![
        Entry::Module(Module { path: "/opt/acme/bin/acmed".into(), build_id: None }),
        Entry::Module(Module { path: "/opt/acme/libacme.so.1".into(), build_id: None }),
        Entry::Frames(frames.into_iter().chain([Frame { module: 1, offset: 64, name: None }]).collect()),
        Entry::Stacks(Rows(vec![[0, 0], [1, 1], [1, 2], [1, 3], [4, 4], [2, 5]])),
        Entry::Site(file),
        Entry::Site(site(WaitKind::FutexBitset)),
        Entry::Rival(Rival::Process("acme-backup".into())),
        shape(SELECT),
        shape(UPDATE),
        shape("LOCK TABLES acme_stock WRITE"),
        Entry::Statement(Statement::None),
        group(Client::Command("sysbench".into()), 8),
        group(Client::Remote([10, 9, 8, 7].into()), 0),
        group(Client::Process("acme-monitor".into()), 0),
        Entry::Settings(Settings {
            at_us: 0,
            values: settings.map(|(name, value)| (name.into(), value)).into(),
        }),
        Entry::Device(Device {
            name: "acme--vg-data".into(),
            numbers: vec!["253:0".into()],
            alias: Some("acme-data".into()),
            holds: vec!["data".into()],
            lower: vec!["vda".into()],
        }),
        Entry::Collector(Collector::with_reason(
            "server",
            Status::Failed,
            "access denied for user acme_admin",
        )),
        Entry::Collector(Collector::with_reason("disk", Status::Failed, "cannot read `/srv/acme/data`.")),
        notice("kernel", "Out of memory: Killed process 7 (acme_cron)"),
        notice("symbols", "cannot read /opt/acme/plugin.so"),
    ]
}

/// The faster server has an index, and scans less.
fn polled(rate: f64) -> Vec<Entry> {
    let index =
        Index { table: "acme_orders1".into(), name: "acme_by_id".into(), columns: vec!["acme_id".into()] };
    let catalog = Catalog {
        at_us: 0,
        database: "acme_shop".into(),
        indexes: Some(Vec::from_iter((rate >= 1000.0).then_some(index))),
        relations: [("5/16399".into(), "acme_shop.acme_stock".into())].into(),
    };
    let counters =
        [Counter::new("tables.seq_tup_read", "acme_orders1"), Counter::new("hosts.acme:27017.calls", "")];
    let mut encoder = PollEncoder::default();
    let polls = (0..=SECONDS as i64).flat_map(|at| {
        encoder.poll(at * 1_000_000, at == 0, counters.iter().map(|it| (it, at as f64 * 1e13 / rate.powi(3))))
    });
    [Entry::Catalog(catalog)].into_iter().chain(polls).collect()
}

fn working(scanning: f64, at: usize) -> ThreadTick {
    let samples = (scanning * 100.0) as u64;
    // As the recorder does for a site with few waits, the stall's histogram comes with the last tick.
    let mut latency = Histogram::default();
    latency.add(Histogram::bucket_of(1_000_000_000), 4);
    ThreadTick {
        waits: Rows(vec![[0, 500_000, 100]]),
        wait_stacks: Rows(vec![[0, 2, 1]]),
        running: Rows(vec![[0, (scanning * 1e6) as u64 + 100_000, 300_000]]),
        rivals: Rows(vec![[0, 300_000]]),
        cpu_stacks: Rows(vec![[1, samples], [5, 10]]),
        latencies: Vec::from_iter((at + 1 == SECONDS).then_some((1, latency))),
        statements: StatementTick {
            cpu: Rows(vec![[1, 0, 0, samples], [5, 1, 2, 10]]),
            waits: Rows(vec![[0, 1, 0, 500_000]]),
            sessions: Rows(vec![[0, 4, 2000]]),
            ..StatementTick::default()
        },
        ..ThreadTick::default()
    }
}

fn stalled() -> ThreadTick {
    ThreadTick {
        waits: Rows(vec![[1, 4_000_000, 4]]),
        wait_stacks: Rows(vec![[1, 4, 1]]),
        statements: StatementTick {
            waits: Rows(vec![[1, 1, 0, 4_000_000]]),
            blockers: Rows(vec![[1, 1, 0, 2, 1, 3, 4_000_000]]),
            ..StatementTick::default()
        },
        ..ThreadTick::default()
    }
}
