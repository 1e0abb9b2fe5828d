//! Which options of the load tools bear on what. Each list holds options in their usual spelling.

use crate::activities::Activity::{self, *};

/// How many requests the load keeps in flight.
pub const CONCURRENCY: &str = "-c --threads --clients --concurrency threadcount -R --rate";
/// How fast the generator itself can go.
pub const PACING: &str = "-j -R --rate -P --pipeline --think-time";
/// How much each transaction asks of the server.
pub const WORK: &str = "
    -f -b -S -N -d -P -t operand --pipeline --data-size --range-size --point-selects --simple-ranges --sum-ranges
    --order-ranges --distinct-ranges --index-updates --non-index-updates --delete-inserts --skip-trx";

/// Parts of the recorded names of the options that choose the keys, and so how often transactions meet.
pub const KEY_CHOICE: &str = "rand-type distribution";
/// The same for the options that add to each statement's cost, whatever it asks for.
pub const OVERHEAD: &str = ".-M .-C ps-mode reconnect";

pub fn bearing_on(activity: Activity) -> &'static str {
    match activity {
        Parsing | Planning => "-M --db-ps-mode",
        Connecting => "-C --reconnect --detach -k",
        Tls => "--mysql-ssl --pgsql-sslmode --tls",
        Compression => "--mysql-compression --compress",
        Locking => {
            "--rand-type --rand-pareto-h --rand-zipfian-exp requestdistribution -s --table-size --tables -c --threads"
        }
        Rollback | PredicateLocks => "--max-tries --rand-type -c --threads",
        ReadingPages | Eviction => "--table-size --tables -s --rand-type recordcount",
        OpeningTables => "--tables",
        WritingLog | Committing => "--skip-trx",
        TableScan | IndexScan | IndexLookup | Sorting | SortSpill | Grouping | TemporaryTables
        | SendingRows | ClientIo | WritingRows | UpdatingIndexes => WORK,
        _ => "",
    }
}
