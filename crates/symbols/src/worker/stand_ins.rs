//! Recognises the InnoDB functions of a stripped MariaDB, which exports none, by what they call.

use super::evaluate::{Effect, Value};
use super::image::{ElfFile, Image};
use hostprof_recording::Frame;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::CStr;
use std::ops::Range;

// The reasons that `thd_wait_begin` takes, which are fixed by the interface for plugins.
const THD_WAIT_DISKIO: i64 = 2;
const THD_WAIT_ROW_LOCK: i64 = 3;
const THD_WAIT_GROUP_COMMIT: i64 = 9;

/// On x86-64 and on arm64.
const SYS_FUTEX: [i64; 2] = [202, 98];
const FUTEX_WAIT_PRIVATE: i64 = 128;
/// A larger function that sleeps on a futex has a latch's code inlined, and does other work too.
const MAX_LATCH_BYTES: u64 = 1024;
const MAX_PATH_BYTES: usize = 512;

pub struct StandIns {
    thd_wait_begin: u64,
    thd_storage_lock_wait: Option<u64>,
    tpool_wait_begin: Option<u64>,
    image: Image,
    by_start: RefCell<HashMap<u64, Option<String>>>,
}

struct Call {
    target: Option<u64>,
    arguments: [Option<i64>; 4],
}

impl StandIns {
    /// None for any program but MariaDB. `address` looks up a symbol.
    pub fn new(file: &ElfFile, address: impl Fn(&str) -> Option<u64>) -> Option<Self> {
        address("_current_thd")?;
        Some(Self {
            thd_wait_begin: address("thd_wait_begin")?,
            thd_storage_lock_wait: address("thd_storage_lock_wait"),
            tpool_wait_begin: address("tpool_wait_begin"),
            image: Image::of(file),
            by_start: RefCell::default(),
        })
    }

    /// What a function waits for, or else its source file.
    pub fn name(
        &self,
        function: Range<u64>,
        effects: impl FnOnce(Range<u64>) -> Option<Vec<Effect>>,
    ) -> Option<String> {
        let recognise = || {
            let calls: Vec<_> = effects(function.clone())?.iter().filter_map(Call::of).collect();
            let name =
                self.wait(&calls, function.end - function.start).or_else(|| self.source_file(&calls))?;
            Some(format!("{name}{}", Frame::STAND_IN_MARK))
        };
        self.by_start.borrow_mut().entry(function.start).or_insert_with(recognise).clone()
    }

    fn wait(&self, calls: &[Call], bytes: u64) -> Option<&'static str> {
        let calls_to =
            |function: Option<u64>| function.is_some() && calls.iter().any(|call| call.target == function);
        let announces = |reason| {
            calls
                .iter()
                .any(|call| call.target == Some(self.thd_wait_begin) && call.arguments[1] == Some(reason))
        };
        let is_futex_wait = |call: &Call| matches!(call.arguments, [Some(number), _, Some(FUTEX_WAIT_PRIVATE), _] if SYS_FUTEX.contains(&number));
        if announces(THD_WAIT_ROW_LOCK) || calls_to(self.thd_storage_lock_wait) {
            Some("innodb_lock_wait")
        } else if announces(THD_WAIT_GROUP_COMMIT) {
            Some("innodb_group_commit_wait")
        } else if announces(THD_WAIT_DISKIO) && calls_to(self.tpool_wait_begin) {
            // A read announces the same reason, but only the wait for the page cleaner tells both pools.
            Some("innodb_checkpoint_wait")
        } else {
            (bytes <= MAX_LATCH_BYTES && calls.iter().any(is_futex_wait)).then_some("innodb_latch_wait")
        }
    }

    /// Assertions and instrumented locks are passed the path of the file that they are written in.
    fn source_file(&self, calls: &[Call]) -> Option<&'static str> {
        let file = |address: i64| {
            let bytes = self.image.bytes_at(address.cast_unsigned())?;
            let path =
                CStr::from_bytes_until_nul(&bytes[..bytes.len().min(MAX_PATH_BYTES)]).ok()?.to_str().ok()?;
            let (folder, name) = path.rsplit_once('/')?;
            let is_plain =
                name.strip_suffix(".cc")?.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            (is_plain && folder.contains("innobase")).then_some(name)
        };
        let files: HashSet<_> =
            calls.iter().flat_map(|call| call.arguments).flatten().filter_map(file).collect();
        files.iter().next().copied().filter(|_| files.len() == 1)
    }
}

impl Call {
    fn of(effect: &Effect) -> Option<Self> {
        let Effect::Call { target, arguments } = effect else { return None };
        let constant = |value: Option<Value>| value?.as_constant();
        Some(Self { target: constant(*target).map(i64::cast_unsigned), arguments: arguments.map(constant) })
    }
}
