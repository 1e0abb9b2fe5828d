//! What the service tells systemd.

use hostprof_recorder::say;
use sd_notify::NotifyState;
use std::time::{Duration, Instant};

pub struct Systemd {
    status: String,
    /// When the watchdog should next hear from us.
    pub due: Instant,
    pause: Duration,
}

impl Systemd {
    pub fn ready(status: String) -> Self {
        notify(&[NotifyState::Ready, NotifyState::Status(&status)]);
        let pause = sd_notify::watchdog_enabled().map_or(Duration::from_secs(3600), |limit| limit / 4);
        Self { status, due: Instant::now() + pause, pause }
    }

    pub fn stopping() {
        notify(&[NotifyState::Stopping]);
    }

    pub fn report(&mut self, status: String) {
        if status != self.status || Instant::now() >= self.due {
            notify(&[NotifyState::Watchdog, NotifyState::Status(&status)]);
            (self.status, self.due) = (status, Instant::now() + self.pause);
        }
    }
}

/// Does nothing outside systemd.
fn notify(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        say(&format!("cannot notify systemd: {error}"));
    }
}
