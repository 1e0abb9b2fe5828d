//! `hostprof symbolize`, and the hidden command that runs the symbol worker.

mod sources;

use crate::user::User;
use anyhow::{Context, Result, ensure};
use hostprof_analyze::units::counted;
use hostprof_recording::input::{self, Input};
use hostprof_recording::{Entry, Frame, Header, Module, Recording, Writer, read_entries};
use hostprof_symbols::{Namer, worker};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Symbolize(Args),
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Worker,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Symbolize(args) => args.run(),
            Self::Worker => worker::serve(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// Add missing function and lock names to a recording, from debug files installed since.
///
/// Files are matched by build ID. If DEBUGINFOD_URLS is set, its servers are asked for the rest.
#[derive(clap::Args)]
pub struct Args {
    /// The recording, which is updated in place.
    file: PathBuf,
    /// Write a new file instead.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also look here for debug files, unstripped binaries or an unpacked debug package.
    #[arg(long = "debug-dir", value_name = "DIR")]
    debug_dirs: Vec<PathBuf>,
}

impl Args {
    fn run(self) -> Result<()> {
        let user = User::invoking()?;
        let reading = || format!("cannot read {}", self.file.display());
        let bytes = input::open(&self.file).and_then(Input::whole).with_context(reading)?;
        let (header, mut entries) = read(&bytes).with_context(reading)?;
        let is_plain =
            fs::metadata(&self.file).is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64);
        ensure!(
            self.output.is_some() || is_plain,
            "{} is compressed, growing or not a regular file; write a copy with -o FILE",
            self.file.display()
        );
        // Replacing the file would cut off a recorder that is still appending to it.
        ensure!(
            self.output.is_some() || entries.iter().any(|entry| matches!(entry, Entry::End(_))),
            "{} is unfinished and may still be growing; write a copy with -o FILE",
            self.file.display()
        );
        for directory in &self.debug_dirs {
            ensure!(directory.is_dir(), "--debug-dir {} is not a directory", directory.display());
        }
        let mut namer = Namer::start(self.debug_dirs)?;
        let mut added = 0;
        for (module, mut frames) in unnamed_frames(&mut entries) {
            added += add_names(&mut namer, &module, &mut frames);
            if !frames.is_empty() && sources::download(&module, &user) {
                added += add_names(&mut namer, &module, &mut frames);
            }
            if !frames.is_empty() {
                let (name, left) = (module.file_name().escape_debug(), counted(frames.len(), "frame"));
                eprintln!("{name}: no name for {left}; {}", sources::advice(&module));
            }
        }
        let written = match &self.output {
            Some(output) => user.create_new(output).and_then(|file| {
                write(file, &header, &entries).inspect_err(|_| drop(user.acting(|| fs::remove_file(output))))
            }),
            None if added > 0 => user.acting(|| replace(&self.file, &header, &entries)),
            None => Ok(()),
        };
        written.with_context(|| format!("cannot write {}", self.output.unwrap_or(self.file).display()))?;
        eprintln!("Added {}.", counted(added, "name"));
        Ok(())
    }
}

fn read(bytes: &[u8]) -> Result<(Header, Vec<Entry>)> {
    Recording::parse(bytes)?;
    let mut entries = Vec::new();
    let header = read_entries(bytes, |entry| {
        entries.push(entry);
        Ok(())
    })?;
    Ok((header, entries))
}

/// Leaves out the made-up modules, for which there is nothing to look up.
fn unnamed_frames(entries: &mut [Entry]) -> Vec<(Module, Vec<&mut Frame>)> {
    let mut modules = Vec::new();
    for entry in entries {
        match entry {
            Entry::Module(module) => modules.push((module.clone(), Vec::new())),
            Entry::Frames(frames) => {
                let unnamed = frames.iter_mut().filter(|frame| frame.name.is_none());
                unnamed.for_each(|frame| modules[frame.module as usize].1.push(frame));
            }
            _ => {}
        }
    }
    modules.retain(|(module, frames)| !frames.is_empty() && !module.path.starts_with('['));
    modules
}

/// Keeps the frames that still have no name, and counts the others.
fn add_names(namer: &mut Namer, module: &Module, frames: &mut Vec<&mut Frame>) -> usize {
    let offsets: Vec<u64> = frames.iter().map(|frame| frame.offset).collect();
    for (frame, name) in frames.iter_mut().zip(namer.names(module, &offsets)) {
        frame.name = name;
    }
    frames.retain(|frame| frame.name.is_none());
    offsets.len() - frames.len()
}

/// The old file stays as it is until the new one is safely on disk.
fn replace(path: &Path, header: &Header, entries: &[Entry]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let old = fs::metadata(&path)?;
    let new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    write(new.as_file().try_clone()?, header, entries)?;
    // Only root can give a file away; anyone else keeps it.
    let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    new.as_file().set_permissions(old.permissions())?;
    new.persist(path)?;
    Ok(())
}

fn write(file: File, header: &Header, entries: &[Entry]) -> io::Result<()> {
    let mut writer = Writer::new(file, header)?;
    entries.chunks(1000).try_for_each(|chunk| writer.append(chunk))?;
    writer.file().sync_all()
}
