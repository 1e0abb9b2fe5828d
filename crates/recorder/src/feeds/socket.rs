//! Where recorders listen, and who may write to them.

use crate::user::User;
use anyhow::{Context, bail, ensure};
use nix::fcntl::OFlag;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr, connect as connect_socket, socket};
use nix::unistd::{Group, Uid};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

pub const SOCKET_VARIABLE: &str = "HOSTPROF_SOCKET";
pub const WHO_MAY_FEED: &str = "`record` and `top` take only their own user's feeds, and `serve` also those of root and the group hostprof";
const SYSTEM_DIRECTORY: &str = "/run/hostprof";

/// Not under XDG_RUNTIME_DIR, which a login has and cron or `su` do not.
fn user_directory(uid: u32) -> PathBuf {
    format!("/tmp/hostprof-{uid}").into()
}

/// Anyone can create a name in /tmp, so the directory counts only if it is the user's alone.
fn is_private(directory: &Path, uid: u32) -> bool {
    fs::symlink_metadata(directory)
        .is_ok_and(|found| found.is_dir() && found.uid() == uid && found.mode() & 0o022 == 0)
}

/// The sockets of all recorders that a feed should reach.
pub fn recorders(chosen: Option<&Path>) -> Vec<PathBuf> {
    let directories = match chosen {
        Some(path) if path.is_dir() => vec![path.to_owned()],
        Some(path) => return vec![path.to_owned()],
        None => {
            let uid = User::invoking().unwrap_or_default().uid();
            let own = Some(user_directory(uid)).filter(|directory| is_private(directory, uid));
            own.into_iter().chain([SYSTEM_DIRECTORY.into()]).collect()
        }
    };
    let entries = directories.iter().filter_map(|directory| fs::read_dir(directory).ok()).flatten().flatten();
    // Only names that a recorder gives itself: the directory may hold a database's socket too.
    let is_ours = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "feed");
    entries.map(|entry| entry.path()).filter(is_ours).collect()
}

/// Root can connect to any socket, so a feed heeds the mode of one that is another user's alone.
pub fn is_of_another_user(path: &Path, uid: u32) -> bool {
    fs::metadata(path).is_ok_and(|socket| socket.uid() != uid && socket.mode() & 0o077 == 0)
}

/// Never blocks, not even on a recorder that has stopped accepting.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let stream = socket(
        AddressFamily::Unix,
        SockType::Stream,
        SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC,
        None,
    )?;
    connect_socket(stream.as_raw_fd(), &UnixAddr::new(path)?)?;
    Ok(stream.into())
}

/// A recorder's socket file, removed when dropped.
pub struct Bound {
    pub path: PathBuf,
}

impl Drop for Bound {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub fn bind(chosen: Option<&Path>, access: Access) -> anyhow::Result<(UnixListener, Bound)> {
    let path = match chosen {
        Some(path) if !path.is_dir() => path.to_owned(),
        _ => {
            let directory = chosen.map_or_else(default_directory, |path| Ok(path.to_owned()))?;
            recorders(Some(&directory)).iter().for_each(|path| remove_if_dead(path));
            directory.join(format!("{}.feed", std::process::id()))
        }
    };
    remove_if_dead(&path);
    let listener = match UnixListener::bind(&path) {
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            bail!("{} is in use, by another recorder or as a file; choose another --socket", path.display())
        }
        other => other.with_context(|| format!("cannot listen on {}", path.display()))?,
    };
    let bound = Bound { path };
    access.grant(&bound.path).with_context(|| format!("cannot set who may use {}", bound.path.display()))?;
    listener.set_nonblocking(true)?;
    Ok((listener, bound))
}

fn default_directory() -> anyhow::Result<PathBuf> {
    let create = |directory: &Path, mode| match DirBuilder::new().mode(mode).create(directory) {
        // The umask may have taken away what the feeds of other users need.
        Ok(()) => fs::set_permissions(directory, Permissions::from_mode(mode)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    };
    let system = Path::new(SYSTEM_DIRECTORY);
    if create(system, 0o755).is_ok() && nix::unistd::eaccess(system, nix::unistd::AccessFlags::W_OK).is_ok() {
        return Ok(system.into());
    }
    let uid = Uid::effective().as_raw();
    let own = user_directory(uid);
    create(&own, 0o700).with_context(|| format!("cannot create {}", own.display()))?;
    ensure!(is_private(&own, uid), "{} is not this user's alone; remove it, or give --socket", own.display());
    Ok(own)
}

/// Removes the socket of a recorder that was killed.
fn remove_if_dead(path: &Path) {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket());
    if is_socket && connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        let _ = fs::remove_file(path);
    }
}

/// Who may feed a recorder.
#[derive(Clone, Copy)]
pub struct Access {
    pub uid: u32,
    is_shared: bool,
    gid: Option<u32>,
}

impl Access {
    pub fn of(user: &User, is_shared: bool) -> Self {
        let group = is_shared.then(|| Group::from_name("hostprof").ok().flatten()).flatten();
        Self { uid: user.uid(), is_shared, gid: group.map(|group| group.gid.as_raw()) }
    }

    /// Works through a descriptor, since another user may be able to swap what the path names.
    fn grant(self, path: &Path) -> io::Result<()> {
        let file =
            File::options().read(true).custom_flags((OFlag::O_PATH | OFlag::O_NOFOLLOW).bits()).open(path)?;
        let found = file.metadata()?;
        if !found.file_type().is_socket() || found.uid() != Uid::effective().as_raw() || found.nlink() != 1 {
            return Err(io::Error::other("it has been replaced"));
        }
        let pinned = format!("/proc/self/fd/{}", file.as_raw_fd());
        // A user who is not in the group cannot hand the socket to it.
        let _ = std::os::unix::fs::chown(&pinned, None, self.gid);
        fs::set_permissions(&pinned, Permissions::from_mode(if self.is_shared { 0o660 } else { 0o600 }))?;
        std::os::unix::fs::chown(&pinned, Some(self.uid), None)
    }

    /// `user` is the one for whom an admitted peer acts.
    pub fn admits_user(self, user: u32) -> bool {
        self.is_shared || user == self.uid
    }

    pub fn admits(self, peer: &tokio::net::unix::UCred) -> bool {
        let groups =
            || procfs::process::Process::new(peer.pid()?).ok()?.status().ok().map(|status| status.groups);
        let is_member = |gid| peer.gid() == gid || groups().is_some_and(|groups| groups.contains(&gid));
        peer.uid() == 0 || peer.uid() == self.uid || self.gid.is_some_and(is_member)
    }
}
