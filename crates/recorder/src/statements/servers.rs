//! Tells the kernel where each server program keeps its statements.

use hostprof_collect::sched::{MOST_SERVERS, Stack, StatementPath, StatementPaths, StatementProbe};
use hostprof_statements::Dialect;
use hostprof_symbols::{Path, Root, SessionLayout};

#[derive(Default)]
pub struct Servers {
    /// The program and the dialect at each place in the kernel's table, and when it was last heard from.
    known: Vec<(u32, Dialect, u64)>,
}

impl Servers {
    pub fn knows(&self, program: u32) -> bool {
        self.known.iter().any(|(known, ..)| *known == program)
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn dialect(&mut self, index: usize, at_ns: u64) -> Option<Dialect> {
        let (_, dialect, heard_ns) = self.known.get_mut(index)?;
        *heard_ns = at_ns;
        Some(*dialect)
    }

    /// In a full table, it takes the place of the program that has been silent for longest.
    pub fn add(&mut self, sample: &Stack, layout: &SessionLayout, probe: &StatementProbe) {
        let server = (sample.program, layout.dialect, StatementProbe::now_ns());
        let stalest = (0..self.known.len()).min_by_key(|index| self.known[*index].2);
        let index = match stalest.filter(|_| self.known.len() == MOST_SERVERS) {
            Some(index) => index,
            None => {
                self.known.push(server);
                self.known.len() - 1
            }
        };
        self.known[index] = server;
        let path = |path: Option<&Path>| kernel_path(path, sample.code_start);
        let paths = StatementPaths {
            program: sample.program,
            has_length: layout.has_length.into(),
            text: path(Some(&layout.text)),
            change_count: path(layout.change_count.as_ref()),
            last_text: path(layout.last_text.as_ref()),
            last_length: path(layout.last_length.as_ref()),
            socket: path(layout.socket.as_ref()),
        };
        probe.set_server(index, paths);
    }
}

/// From the start of the program's code, so that it holds in every process that runs the program.
fn kernel_path(path: Option<&Path>, code_start: u64) -> StatementPath {
    let mut offsets = [0; Path::MAX_OFFSETS];
    let Some(path) = path else { return StatementPath { offsets, steps: 0, is_thread_local: 0 } };
    offsets.iter_mut().zip(&path.offsets).for_each(|(slot, offset)| *slot = offset.cast_unsigned());
    if path.root == Root::Absolute {
        offsets[0] = offsets[0].wrapping_sub(code_start);
    }
    let is_thread_local = (path.root == Root::ThreadPointer).into();
    StatementPath { offsets, steps: path.offsets.len() as u32, is_thread_local }
}
