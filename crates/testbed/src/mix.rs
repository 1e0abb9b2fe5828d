//! A mix of statements whose shares of the time both hostprof and the server measure.

/// Each statement uses one table, `mix_` and one of these, by which it is known.
pub const MIX: [&str; 5] = ["small", "large", "sorted", "asleep", "written"];
pub const POSTGRES_OPTIONS: &[&str] = &[
    "--shared_preload_libraries=pg_stat_statements",
    "--synchronous_commit=off",
    "--autovacuum=off",
    "--jit=off",
    // Workers take thread time that pg_stat_statements does not count.
    "--max_parallel_workers_per_gather=0",
];
pub const POSTGRES_TIMES: &str = "select total_exec_time, query from pg_stat_statements";

/// The statements that make the tables.
pub fn tables(is_postgres: bool) -> String {
    let create = |(table, rows): (&str, u32)| match is_postgres {
        true => format!("create table mix_{table} as select n, n as m from generate_series(1, {rows}) as n;"),
        false => format!(
            "create table mix_{table} as with recursive r (i) as (select 0 union all select i + 1 from r where i < 249) \
             select a.i * 250 + b.i as n, 0 as m from r a, r b limit {rows};"
        ),
    };
    MIX.into_iter().zip([10_000, 40_000, 8_000, 1, 5_000]).map(create).collect()
}

/// `?` stands for a number from 1 to 1,000.
pub fn statements(is_postgres: bool) -> [String; 5] {
    let sleep = if is_postgres { "pg_sleep" } else { "sleep" };
    [
        "select count(*) from mix_small where n % 7 = ? % 7".into(),
        "select sum(n) from mix_large where n > ?".into(),
        "select n from mix_sorted order by n * ? % 9973 limit 1 offset 7000".into(),
        format!("select {sleep}(0.002) from mix_asleep where n <> -1 * ?"),
        "update mix_written set m = m + 1 where n = ?".into(),
    ]
}

pub fn pgbench_script(statements: &[String]) -> String {
    statements.iter().map(|text| format!("\\set n random(1, 1000)\n{};\n", text.replace('?', ":n"))).collect()
}

/// `ours` are in the order of [`MIX`]. `theirs` has a line for each statement: its time, and then its text.
pub fn assert_shares_within(points: f64, ours: [f64; 5], theirs: &str) {
    let theirs = MIX.map(|table| {
        let lines = theirs.lines().filter(|line| line.contains(&format!("mix_{table}")));
        lines.map(|line| line.split(['|', '\t']).next().unwrap().parse::<f64>().unwrap()).sum::<f64>()
    });
    let [ours, theirs] =
        [ours, theirs].map(|times| times.map(|time| 100.0 * time / times.iter().sum::<f64>()));
    let shares = MIX.into_iter().zip(ours).zip(theirs);
    shares.for_each(|((table, ours), theirs)| println!("{table}: {ours:.1}% against {theirs:.1}%"));
    assert!(
        ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= points),
        "{ours:?} against {theirs:?}"
    );
}
