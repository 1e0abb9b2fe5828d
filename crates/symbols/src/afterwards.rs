//! Names for the frames of a finished recording, found by build ID.

use crate::binaries::{Binaries, BinaryId};
use crate::debug_files::{self, open_regular};
use crate::protocol::{Code, Request, Symbol};
use anyhow::Result;
use hostprof_recording::Module;
use std::path::{Path, PathBuf};

pub struct Namer {
    binaries: Binaries,
    directories: Vec<PathBuf>,
}

impl Namer {
    /// Binaries and debug files are looked for in `directories` and in the usual places.
    pub fn start(directories: Vec<PathBuf>) -> Result<Self> {
        Ok(Self { binaries: Binaries::start(Path::new("/proc/self/exe"))?, directories })
    }

    /// Where a module's debug file is found once it has been fetched from a debuginfod server.
    pub fn download_path(module: &Module) -> Option<PathBuf> {
        debug_files::in_debuginfod_cache(module.build_id.as_deref()?)
    }

    /// The name of the function or variable at each offset. Only files with the module's own
    /// build ID are believed.
    pub fn names(&mut self, module: &Module, offsets: &[u64]) -> Vec<Option<String>> {
        let mut names = vec![None; offsets.len()];
        let Some(build_id) = module.build_id.as_deref() else { return names };
        for path in self.candidates(module, build_id) {
            let Ok(file) = open_regular(&path) else { continue };
            let binary = self.binaries.add(&path, Path::new("/"), Ok(file));
            if self.binaries.layout(binary).and_then(|layout| layout.build_id.as_deref()) == Some(build_id) {
                for (name, offset) in names.iter_mut().zip(offsets).filter(|(name, _)| name.is_none()) {
                    *name = self.name(binary, *offset);
                }
            }
        }
        names
    }

    fn name(&mut self, binary: BinaryId, offset: u64) -> Option<String> {
        let code: Code = self.binaries.ask(binary, Request::Code(offset))?;
        code.function.name.or_else(|| self.binaries.ask::<Symbol>(binary, Request::Variable(offset))?.name)
    }

    fn candidates(&self, module: &Module, build_id: &str) -> Vec<PathBuf> {
        let (path, name) = (Path::new(&module.path), module.file_name());
        let mut paths = Vec::new();
        for directory in &self.directories {
            // The second is where `dpkg -x` and `rpm2cpio` put a debug package's files.
            for tree in [directory.clone(), directory.join("usr/lib/debug")] {
                paths.extend(debug_files::by_build_id(&tree, build_id));
            }
            paths.extend([name, &format!("{name}.debug")].map(|name| directory.join(name)));
            paths.push(directory.join(module.path.trim_start_matches('/')));
        }
        paths.extend(debug_files::candidates(path, Some(build_id), None));
        paths.extend(Self::download_path(module));
        paths.push(path.into());
        paths
    }
}
