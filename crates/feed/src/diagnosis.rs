//! What an output is, when it is not that of a benchmark that we read.

/// A program shows itself early, so a long log is not searched.
const LINES_SEARCHED: u32 = 300;

/// Programs, and a text that only they print.
const HOST_TOOLS: [(&str, &str); 13] = [
    ("sadf", "hostname;interval;timestamp"),
    ("iostat", "avg-cpu:"),
    ("iostat", "kB_read/s"),
    ("iostat", "r_await"),
    ("sar", "bwrtn/s"),
    ("sar", "kbmemfree"),
    ("sar", " areq-sz "),
    ("pidstat", "%wait"),
    ("sar or mpstat", "%iowait"),
    ("vmstat", " swpd "),
    ("top or uptime", "load average:"),
    ("dstat", "usr sys idl"),
    ("perf stat", "Performance counter stats"),
];
const OTHER_BENCHMARKS: [(&str, &str); 4] = [
    ("BenchmarkSQL", "Running Average tpmTOTAL"),
    ("ApacheBench", "This is ApacheBench"),
    ("k6", "http_req_duration"),
    ("pg_test_fsync", "Compare file sync methods"),
];

#[derive(Default)]
pub struct Diagnosis {
    lines: u32,
    /// The first two lines have as many cells, and more than one.
    is_table: bool,
    first_cells: usize,
    has_header: bool,
    host_tool: Option<&'static str>,
    benchmark: Option<&'static str>,
}

impl Diagnosis {
    /// Takes in a line that no format has read.
    pub fn line(&mut self, line: &str) {
        if self.lines == LINES_SEARCHED {
            return;
        }
        self.lines += 1;
        let find =
            |signs: &[(&'static str, &str)]| Some(signs.iter().find(|(_, sign)| line.contains(sign))?.0);
        self.host_tool = self.host_tool.or(find(&HOST_TOOLS));
        self.benchmark = self.benchmark.or(find(&OTHER_BENCHMARKS));
        let cells = line.split([',', ';', '\t']).count();
        match self.lines {
            1 => (self.first_cells, self.has_header) = (cells, !line.starts_with(char::is_numeric)),
            2 => self.is_table = self.first_cells > 1 && cells >= self.first_cells && !line.starts_with('{'),
            _ => {}
        }
    }

    /// The cause and the remedy, if the program is one that we know of.
    pub fn known_program(&self) -> Option<String> {
        let benchmark = self.benchmark.map(|tool| {
            format!(
                "it is the output of {tool}, which hostprof does not read; \
                 turn its reports into a CSV file with the header time,tps, or into JSON lines such as {{\"ops\": 1234}}"
            )
        });
        benchmark.or(self.host_tool.map(|tool| {
            let remedy = match ["sadf", "iostat", "sar", "sar or mpstat", "vmstat"].contains(&tool) {
                true => {
                    "`hostprof-feed import BENCHMARK_LOG HOST_LOG -o run.json` makes one recording of both"
                }
                false => "give the benchmark's own output",
            };
            format!(
                "it is the output of {tool}, which measures the host and not a benchmark's work; {remedy}"
            )
        }))
    }

    /// The cause and the remedy for any other output.
    pub fn unknown_output(&self) -> &'static str {
        match (self.lines, self.is_table, self.has_header) {
            (0, ..) => {
                "nothing was printed; most tools report on stderr, which a pipe or a log gets only with 2>&1"
            }
            (_, true, true) => {
                "no column of the table is named like a time, or none like a throughput, as in time,tps; \
                 name them with `hostprof-feed import --time-column NAME --throughput-column NAME`"
            }
            (_, true, false) => "the table has no header; add a first line such as time,tps",
            _ => {
                "it is not a hostprof recording, a CSV file, JSON lines, or the output of sysbench, pgbench, YCSB, go-ycsb, \
                 db_bench, memtier_benchmark, redis-benchmark, HammerDB, BenchBase, tpcc-mysql, go-tpc, \
                 cockroach workload, cassandra-stress, clickhouse-benchmark, mysqlslap, fio or wrk; \
                 some of these report on stderr, which a pipe or a log gets only with 2>&1"
            }
        }
    }
}
