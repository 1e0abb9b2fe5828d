//! The server's counter, and the index, that go with a finding.

use super::finding::{Finding, Theme};
use crate::server::{CounterChange, IndexChange, Presence};
use crate::threads::LockKind;
use crate::{Activity, Cause};
use hostprof_known::counters::Topic;
use hostprof_statements::{is_same_table, tables};

/// What statements ask for. Where stacks name no activity, as in a stripped engine, one of these may.
const ASKED_FOR: &[Topic] = {
    use Topic::*;
    &[Scan, Sort, TemporaryTable, Join, Connect, Parse, OpenTable, Read, Write, Traffic]
};

/// `changes` are ranked, so the first of a fitting topic says most.
pub fn counter(finding: &Finding, changes: &[CounterChange]) -> Option<CounterChange> {
    let own: &[Topic] = match finding.theme {
        Theme::Cpu | Theme::Function(_) => ASKED_FOR,
        Theme::CommitSyncs => &[Topic::Transactions, Topic::FullPageImage, Topic::Checkpoint],
        Theme::Lock(LockKind::Row, _) => &[Topic::RowLock, Topic::Retry],
        Theme::Lock(LockKind::Table | LockKind::Metadata, _) => &[Topic::TableLock],
        Theme::Lock(..) => &[Topic::OpenTable],
        Theme::Cause(Cause::Client | Cause::Network) => &[Topic::Connect, Topic::Traffic],
        _ => &[],
    };
    let is_of_activity = matches!(finding.theme, Theme::Activity(_) | Theme::Cause(Cause::Retries));
    let activities = if is_of_activity { finding.activities() } else { Vec::from_iter(finding.meanwhile) };
    let mut topics = activities.into_iter().flat_map(topics).chain(own);
    // A few full-page images follow any restart, and slow no commits.
    let is_telling = |it: &&CounterChange| it.topic != Some(Topic::FullPageImage) || it.is_part_of_the_work();
    let moved =
        || changes.iter().filter(|it| (it.after - it.before) * finding.change > 0.0).filter(is_telling);
    // Dead rows come and go in any run, so they count only in a table that the statement reads.
    let named = finding.statement.as_ref().map(|it| tables(&it.text)).unwrap_or_default();
    let of_its_table = moved().filter(|it| named.iter().any(|table| is_same_table(table, &it.subject)));
    let mut of_its_table = of_its_table.filter(|_| finding.cause == Cause::Cpu);
    if let Some(counter) =
        of_its_table.find(|it| matches!(it.topic, Some(Topic::Scan | Topic::OldVersions | Topic::Vacuum)))
    {
        return Some(counter.clone());
    }
    match finding.theme {
        Theme::Cpu | Theme::Function(_) => {
            // With no activity to bear it out, a rare event is likelier a monitor's than the cause.
            moved()
                .filter(|it| it.is_part_of_the_work())
                .find(|it| it.topic.is_some_and(|topic| own.contains(&topic)))
        }
        _ => topics.find_map(|topic| moved().find(|it| it.topic == Some(*topic))),
    }
    .cloned()
}

/// The likeliest first.
fn topics(activity: Activity) -> &'static [Topic] {
    use Activity as A;
    use Topic::*;
    match activity {
        A::Connecting => &[Connect],
        A::Vacuum => &[Vacuum],
        A::Purge | A::OldVersions => &[OldVersions, Vacuum],
        A::Checkpoint => &[FullPageImage, LogSpace, Checkpoint],
        A::Saving => &[Save],
        A::Replication | A::Receiving => &[Replication],
        A::QueryLog => &[Logging],
        A::Expiry => &[Eviction],
        A::Eviction | A::ReadingPages => &[CacheMiss, Eviction],
        A::SortSpill | A::Sorting | A::Collation => &[Sort, TemporaryTable],
        A::TemporaryFiles | A::TemporaryTables | A::Grouping => &[TemporaryTable, Sort],
        A::OpeningTables => &[OpenTable],
        A::Rollback | A::PredicateLocks => &[Retry],
        A::Parsing | A::Planning => &[Parse],
        A::TableScan | A::Expressions | A::IndexScan | A::IndexLookup => &[Scan, Join, Read],
        A::Joining => &[Join, Scan, Read],
        A::WritingRows | A::UpdatingIndexes | A::Triggers => &[Write, LogWrite],
        A::WritingLog | A::Binlog => &[FullPageImage, LogWrite],
        A::Locking => &[RowLock, TableLock],
        A::Tls => &[Tls],
        A::SendingRows | A::ClientIo => &[Traffic, Read],
        _ => &[],
    }
}

/// An index changes what statements cost, and so what they read, write and lock. One on a table that the
/// finding's statement or counter names comes first.
pub fn index(finding: &Finding, changes: &[IndexChange]) -> Option<IndexChange> {
    use Activity::*;
    let is_of_writes = matches!(finding.theme, Theme::Activity(UpdatingIndexes | WritingRows));
    let needs_its_table = match finding.theme {
        Theme::Activity(
            TableScan | IndexScan | IndexLookup | Expressions | Joining | Sorting | ReadingPages,
        ) => false,
        Theme::Activity(activity) => !is_of_writes && activity != WritingLog,
        Theme::Cpu | Theme::Function(_) | Theme::Lock(..) | Theme::Cause(Cause::Disk) => true,
        _ => return None,
    };
    let mut named = finding.statement.as_ref().map(|it| tables(&it.text)).unwrap_or_default();
    named.extend(finding.counter.iter().map(|it| it.subject.clone()).filter(|subject| !subject.is_empty()));
    let likely = if is_of_writes == (finding.change > 0.0) { Presence::New } else { Presence::Gone };
    let is_named = |index: &IndexChange| named.iter().any(|table| is_same_table(table, &index.table));
    changes
        .iter()
        .rev()
        .filter(|index| !needs_its_table || is_named(index))
        .max_by_key(|index| (is_named(index), index.change == likely))
        .cloned()
}
