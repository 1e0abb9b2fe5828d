//! Waits for a tick with one wake-up. tokio's timer wheel takes two or three to cover a second.

use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use tokio::net::unix::pipe::Receiver;

pub struct Alarm {
    timer: TimerFd,
    /// The timer again, as something that tokio can wait for. It is never read.
    rings: Receiver,
    set_for: Option<Instant>,
}

impl Alarm {
    pub fn new() -> io::Result<Self> {
        let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC)?;
        let rings = Receiver::from_owned_fd_unchecked(timer.as_fd().try_clone_to_owned()?)?;
        Ok(Self { timer, rings, set_for: None })
    }

    /// May be cancelled, and costs no system call when it is asked for the same time again.
    pub async fn until(&mut self, due: Instant) {
        let mut is_new = self.set_for.replace(due) != Some(due);
        if is_new {
            let left = due.saturating_duration_since(Instant::now()).max(Duration::from_nanos(1));
            let outcome = self.timer.set(Expiration::OneShot(left.into()), TimerSetTimeFlags::empty());
            outcome.expect("the time is valid");
        }
        // Even a time that has passed waits once, so that late ticks do not shut out signals and feeds.
        while std::mem::take(&mut is_new) || Instant::now() < due {
            self.rings.readable().await.expect("the runtime outlives this task");
            let _cleared = self.rings.try_io(|| Err::<(), _>(ErrorKind::WouldBlock.into()));
        }
    }
}
