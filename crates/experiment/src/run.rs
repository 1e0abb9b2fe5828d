//! An experiment from its first command to the restoring of "before".

use crate::directory::Directory;
use crate::experiment::{Experiment, Options, Progress, Stop};
use crate::output::Output;
use crate::switch::Switches;
use crate::{live, turns};
use hostprof_analyze::Which;
use hostprof_analyze::experiment::Journal;
use hostprof_analyze::results::StoppedBy;
use hostprof_recorder::feeds::check_exists;
use hostprof_recorder::{Signals, say};
use std::path::PathBuf;
use std::time::Instant;

pub struct Finished {
    pub directory: PathBuf,
    pub journal: Journal,
    /// What ended it, if that was neither side's fault. The rounds until then are kept.
    pub error: Option<anyhow::Error>,
}

/// An error means that no command has run.
pub async fn run(options: &Options, on_progress: &mut dyn FnMut(Progress)) -> anyhow::Result<Finished> {
    options.recording.load.iter().take(1).try_for_each(|program| check_exists(program))?;
    let mut experiment = Experiment {
        options,
        signals: Signals::catch(&[])?,
        switches: Switches::new(options.commands.clone())?,
        load_output: Output::new()?,
        directory: Directory::create(options.directory.as_deref())?,
        journal: Journal { margin: options.margin, ..Journal::default() },
        started: Instant::now(),
        on_progress,
    };
    experiment.save()?;
    let stop =
        if options.is_live { live::run(&mut experiment).await } else { turns::run(&mut experiment).await };
    let (stopped_by, broken, error) = match stop {
        Ok(Stop::By(stopped_by)) => (stopped_by, None, None),
        Ok(Stop::Broken(broken)) => (StoppedBy::Failure, Some(broken), None),
        Err(error) => (StoppedBy::Failure, None, Some(error)),
    };
    (experiment.journal.stopped_by, experiment.journal.broken) = (stopped_by, broken);
    let saved = experiment.save();
    experiment.journal.restored = restore(&mut experiment).await;
    let saved = saved.and(experiment.directory.write(&experiment.journal));
    Ok(Finished {
        directory: experiment.directory.path,
        journal: experiment.journal,
        error: error.or(saved.err()),
    })
}

/// None if there was nothing to restore.
async fn restore(experiment: &mut Experiment<'_>) -> Option<bool> {
    let (patience, Experiment { switches, signals, journal, .. }) = (experiment.options.max_time, experiment);
    while signals.take_pending().is_some() {}
    let _ = switches.finish(signals, true).await;
    if !switches.has_left_before {
        return None;
    }
    // After a failure the state is not known, whichever command ran last.
    if switches.state != Some(Which::Before) || journal.stopped_by == StoppedBy::Failure {
        say("restoring \"before\"");
        if let Err(error) = switches.start(Which::Before, patience) {
            say(&format!("{error:#}"));
            return Some(false);
        }
        let _ = switches.finish(signals, false).await;
    }
    Some(switches.state == Some(Which::Before))
}
