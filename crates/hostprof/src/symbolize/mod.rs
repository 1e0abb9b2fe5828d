//! `hostprof symbolize`, and the hidden command that runs the symbol worker.

mod sources;

use anyhow::{Context, Result, ensure};
use hostprof_recorder::User;
use hostprof_recording::input::{self, Input};
use hostprof_recording::{Entry, Frame, Header, Module, Recording, Writer, lock_for_writing, read_entries};
use hostprof_render::units::counted;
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

/// Add missing function and lock names to recordings, from debug files installed since.
///
/// Files are matched by build ID. If DEBUGINFOD_URLS is set, its servers are asked for the rest.
#[derive(clap::Args)]
pub struct Args {
    /// The recordings, which are updated in place.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write a new file instead; takes one recording.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also look in and below this directory for debug files, unstripped binaries or an unpacked debug package.
    #[arg(long = "debug-dir", value_name = "DIR")]
    debug_dirs: Vec<PathBuf>,
}

impl Args {
    fn run(self) -> Result<()> {
        let user = User::invoking()?;
        ensure!(
            self.output.is_none() || self.files.len() == 1,
            "-o takes one recording; without it, each is updated in place"
        );
        for directory in &self.debug_dirs {
            ensure!(directory.is_dir(), "--debug-dir {} is not a directory", directory.display());
        }
        let mut namer = Namer::start(self.debug_dirs)?;
        let outcomes =
            self.files.iter().map(|file| symbolize(file, self.output.as_deref(), &mut namer, &user));
        let failures: Vec<_> = outcomes.filter_map(Result::err).map(|error| format!("{error:#}")).collect();
        ensure!(failures.is_empty(), "{}", failures.join("\nhostprof: "));
        Ok(())
    }
}

fn symbolize(path: &Path, output: Option<&Path>, namer: &mut Namer, user: &User) -> Result<()> {
    let name = path.display();
    let reading = || format!("cannot read {name}");
    // Held until the file has been replaced, so that no recorder starts on it meanwhile.
    let in_place = output.is_none() && path.is_file();
    let lock = in_place.then(|| File::open(path)).transpose().with_context(reading)?;
    lock.iter()
        .try_for_each(lock_for_writing)
        .with_context(|| format!("cannot update {name}; write a copy with -o FILE"))?;
    let bytes = input::open(path).and_then(Input::whole).with_context(reading)?;
    let (header, mut entries) = read(&bytes).with_context(reading)?;
    let is_plain = in_place && fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64);
    ensure!(
        output.is_some() || is_plain,
        "{name} is compressed, growing or not a regular file; write a copy with -o FILE"
    );
    ensure!(
        output.is_some() || entries.iter().any(|entry| matches!(entry, Entry::End(_))),
        "{name} is unfinished and may still be growing; write a copy with -o FILE"
    );
    let mut added = 0;
    for (module, mut frames) in unnamed_frames(&mut entries) {
        added += add_names(namer, &module, &mut frames);
        if !frames.is_empty() && sources::download(&module, user) {
            added += add_names(namer, &module, &mut frames);
        }
        if !frames.is_empty() {
            let (name, left) = (module.file_name().escape_debug(), counted(frames.len(), "frame"));
            eprintln!("{name}: no name for {left}; {}", sources::advice(&module));
        }
    }
    let written = match output {
        Some(output) => user.create_new(output).and_then(|file| {
            write(file, &header, &entries).inspect_err(|_| drop(user.acting(|| fs::remove_file(output))))
        }),
        None if added > 0 => user.acting(|| replace(path, &header, &entries)),
        None => Ok(()),
    };
    let target = output.unwrap_or(path).display();
    written.with_context(|| format!("cannot write {target}"))?;
    eprintln!("Added {} to {target}.", counted(added, "name"));
    Ok(())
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
                let unnamed = frames.iter_mut().filter(|frame| !Frame::is_symbol(frame.name.as_deref()));
                unnamed.for_each(|frame| modules[frame.module as usize].1.push(frame));
            }
            _ => {}
        }
    }
    modules.retain(|(module, frames)| !frames.is_empty() && !module.path.starts_with('['));
    modules
}

/// Keeps the frames that still have no symbol, and counts the new names.
fn add_names(namer: &mut Namer, module: &Module, frames: &mut Vec<&mut Frame>) -> usize {
    let offsets: Vec<u64> = frames.iter().map(|frame| frame.offset).collect();
    let mut added = 0;
    for (frame, name) in frames.iter_mut().zip(namer.names(module, &offsets)) {
        if name.is_some() && name != frame.name {
            frame.name = name;
            added += 1;
        }
    }
    frames.retain(|frame| !Frame::is_symbol(frame.name.as_deref()));
    added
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
