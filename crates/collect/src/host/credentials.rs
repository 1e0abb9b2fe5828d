//! Working with another user's rights.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Credentials {
    /// Runs `work` on a thread that is this user. The rest of the process keeps its rights.
    pub fn acting<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        std::thread::scope(|scope| {
            let thread = scope.spawn(|| self.assume().and_then(|()| work()));
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    pub fn apply_to(&self, command: &mut Command) {
        let credentials = self.clone();
        // SAFETY: `assume` makes system calls only, which is allowed between fork and exec.
        unsafe { command.pre_exec(move || credentials.assume()) };
    }

    /// Changes the calling thread alone, where libc's wrappers would change them all.
    fn assume(&self) -> io::Result<()> {
        // SAFETY: the pointer and the length describe `groups`; the other arguments are numbers.
        let failed = unsafe {
            libc::syscall(libc::SYS_setgroups, self.groups.len(), self.groups.as_ptr()) != 0
                || libc::syscall(libc::SYS_setresgid, self.gid, self.gid, self.gid) != 0
                || libc::syscall(libc::SYS_setresuid, self.uid, self.uid, self.uid) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
