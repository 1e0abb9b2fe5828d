//! The process that parses binaries. It has no privileges and little memory, opens no file itself,
//! and is replaced if a binary makes it crash or hang.

#[cfg(test)]
mod arm64_tests;
mod elf;
mod evaluate;
mod image;
mod postgres;
mod sessions;
mod stand_ins;
mod symbols;
mod unwind_rules;

pub use crate::protocol::SUBCOMMAND;

use crate::channel::Channel;
use crate::protocol::{BinaryId, Request};
use anyhow::{Context, Result};
use elf::Elf;
use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Gid, Resource, Rlimit, Uid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use serde_json::{Value, to_value};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;

/// Mapped files do not count. This is room for the index of several million symbols.
const MAX_DATA_BYTES: u64 = 256 << 20;
const NOBODY: u32 = 65534;

/// Answers requests on standard input until the recorder closes it. The process must have one thread.
pub fn serve() -> Result<()> {
    let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?);
    // Started through /proc/self/exe, it would show as `exe` among the target's neighbours.
    let _ = thread::set_name(c"hostprof");
    let confined = confine().map_err(|error| format!("cannot drop privileges: {error}"));
    channel.send(&confined, None).context("only hostprof itself runs this command")?;
    confined.map_err(anyhow::Error::msg)?;
    let mut binaries = HashMap::new();
    loop {
        let ((id, request), file) = match channel.receive() {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            received => received?,
        };
        channel
            .send(&answer(&mut binaries, id, request, file).map_err(|error| format!("{error:#}")), None)?;
    }
}

fn confine() -> rustix::io::Result<()> {
    if process::geteuid().is_root() {
        let (uid, gid) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
        let changed = thread::set_thread_groups(&[])
            .and_then(|()| thread::set_thread_res_gid(gid, gid, gid))
            .and_then(|()| thread::set_thread_res_uid(uid, uid, uid));
        // A user namespace may have no other user, and a service may lack the right to become one.
        if !matches!(changed, Err(Errno::INVAL | Errno::PERM)) {
            changed?;
        }
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    thread::set_no_new_privs(true)?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let limits =
        [(Resource::Core, 0), (Resource::Fsize, 0), (Resource::Nproc, 0), (Resource::Data, MAX_DATA_BYTES)];
    limits.into_iter().try_for_each(|(resource, limit)| {
        let limit = Some(process::getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
        process::setrlimit(resource, Rlimit { current: limit, maximum: limit })
    })
}

fn answer(
    binaries: &mut HashMap<BinaryId, Elf>,
    id: BinaryId,
    request: Request,
    file: Option<File>,
) -> Result<Value> {
    let bytes = || map(file.as_ref().context("no descriptor came with the request")?);
    if let Request::Open = request {
        binaries.insert(id, Elf::parse(bytes()?).context("it is not a 64-bit ELF file in good order")?);
    }
    let elf = binaries.get_mut(&id).context("it was never opened")?;
    Ok(match request {
        Request::Open => to_value(elf.layout()),
        Request::AddDebugFile => to_value(elf.add_debug_file(bytes()?)),
        Request::Code(address) => to_value(elf.code(address)),
        Request::Variable(address) => to_value(elf.variable(address)),
        Request::Postgres => to_value(postgres::describe(elf)),
        Request::Sessions => to_value(elf.sessions.get_or_init(|| sessions::layout(elf))),
    }?)
}

#[allow(unsafe_code)]
fn map(file: &File) -> Result<&'static [u8]> {
    // SAFETY: Another process can change or shorten the file, and so crash this one or spoil its
    // answers. That is why the worker is a process of its own and its answers are only data.
    let mapped = unsafe { memmap2::Mmap::map(file) }?;
    Ok(Box::leak(Box::new(mapped)))
}
