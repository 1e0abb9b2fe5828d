//! Names for the frames of a finished recording, found by build ID.

use crate::binaries::Binaries;
use crate::debug_files::{self, open_regular};
use crate::protocol::{BinaryId, Code, Request, Symbol};
use anyhow::Result;
use hostprof_recording::{Frame, Module};
use std::collections::HashMap;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub struct Namer {
    binaries: Binaries,
    directories: Vec<PathBuf>,
    /// The ELF files in and below `directories`, by build ID. None until they are needed.
    index: Option<HashMap<String, Vec<PathBuf>>>,
}

impl Namer {
    /// Binaries and debug files are looked for in `directories` and in the usual places.
    pub fn start(directories: Vec<PathBuf>) -> Result<Self> {
        Ok(Self { binaries: Binaries::start(Path::new("/proc/self/exe"))?, directories, index: None })
    }

    /// Where a module's debug file is found once it has been fetched from a debuginfod server.
    pub fn download_path(module: &Module) -> Option<PathBuf> {
        debug_files::in_debuginfod_cache(module.build_id.as_deref()?)
    }

    /// The name of the function or variable at each offset. Only files with the module's own
    /// build ID are believed. A symbol in any of them comes before a stand-in.
    pub fn names(&mut self, module: &Module, offsets: &[u64]) -> Vec<Option<String>> {
        let mut names = vec![None; offsets.len()];
        let Some(build_id) = module.build_id.as_deref() else { return names };
        let mut paths = self.index().get(build_id).cloned().unwrap_or_default();
        paths.extend(debug_files::candidates(Path::new(&module.path), Some(build_id), None));
        paths.extend(Self::download_path(module).into_iter().chain([module.path.clone().into()]));
        for path in paths {
            let Ok(file) = open_regular(&path) else { continue };
            let binary = self.binaries.add(&path, Path::new("/"), Ok(file));
            if self.binaries.layout(binary).and_then(|layout| layout.build_id.as_deref()) == Some(build_id) {
                for (name, offset) in
                    names.iter_mut().zip(offsets).filter(|(name, _)| !Frame::is_symbol(name.as_deref()))
                {
                    *name = self.name(binary, *offset).or(name.take());
                }
            }
        }
        names
    }

    fn name(&mut self, binary: BinaryId, offset: u64) -> Option<String> {
        let code: Code = self.binaries.ask(binary, Request::Code(offset))?;
        code.function.name.or_else(|| self.binaries.ask::<Symbol>(binary, Request::Variable(offset))?.name)
    }

    fn index(&mut self) -> &HashMap<String, Vec<PathBuf>> {
        self.index.get_or_insert_with(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            // Links to files are opened. Links to directories could lead through the whole disk.
            for path in self.directories.iter().flat_map(WalkDir::new).flatten().map(DirEntry::into_path) {
                let mut magic = [0; 4];
                let Ok(file) = open_regular(&path) else { continue };
                if file.read_exact_at(&mut magic, 0).is_ok() && magic == *b"\x7fELF" {
                    let binary = self.binaries.add(&path, Path::new("/"), Ok(file));
                    if let Some(build_id) = self.binaries.layout(binary).and_then(|it| it.build_id.clone()) {
                        index.entry(build_id).or_default().push(path);
                    }
                }
            }
            index
        })
    }
}
