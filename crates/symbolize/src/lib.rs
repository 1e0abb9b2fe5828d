//! Adds the names of functions and locks to a finished recording, from debug files.

mod sources;

use anyhow::{Context, Result, ensure};
use hostprof_recorder::User;
use hostprof_recording::input::{self, Input};
use hostprof_recording::{Entry, Frame, Header, Module, Recording, Writer, lock_for_writing, read_entries};
use hostprof_render::units::counted;
use hostprof_symbols::Namer;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

/// Updates the recording at `path` in place, or writes a copy to `output`. What it finds goes to stderr.
pub fn symbolize(path: &Path, output: Option<&Path>, namer: &mut Namer, user: &User) -> Result<()> {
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
