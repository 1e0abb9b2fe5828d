//! The loop behind `record`, `ab`, `top` and `serve`.

use crate::alarm::Alarm;
use crate::feeds::{Feeds, Origin, Scope};
use hostprof_recording::Entry;
use nix::sys::signal::Signal;
use std::path::Path;
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use tokio::signal::unix::{self, SignalKind};

/// `Some` ends the loop.
pub type Step<End> = anyhow::Result<Option<End>>;

/// What a command does with time, signals, feeds and requests of its own, such as keys or scrapes.
pub trait Handler {
    type Request;
    type End;

    /// When `on_due` should next be called.
    fn due(&self) -> Instant;
    fn on_due(&mut self, feeds: &mut Feeds) -> Step<Self::End>;
    fn on_signal(&mut self, signal: Signal) -> Step<Self::End>;
    fn on_entry(&mut self, entry: Entry, origin: Origin, feeds: &mut Feeds) -> Step<Self::End>;
    /// It is cancelled whenever something else happens first.
    fn request(&mut self) -> impl Future<Output = Self::Request>;
    fn on_request(&mut self, request: Self::Request) -> Step<Self::End>;
}

pub struct EventLoop {
    pub feeds: Feeds,
    signals: Signals,
    alarm: Alarm,
}

/// Runs `work` on this thread, which is where an [`EventLoop`] has to be made.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

impl EventLoop {
    /// Catches SIGINT, SIGTERM, SIGHUP and `more_signals`, and listens for feeds.
    pub fn new(socket: Option<&Path>, scope: Scope, more_signals: &[Signal]) -> anyhow::Result<Self> {
        let signals = Signals::catch(more_signals)?;
        Ok(Self { signals, alarm: Alarm::new()?, feeds: Feeds::listen(socket, scope)? })
    }

    pub async fn run<H: Handler>(&mut self, handler: &mut H) -> anyhow::Result<H::End> {
        loop {
            let step = tokio::select! {
                biased;
                signal = self.signals.wait() => handler.on_signal(signal),
                () = self.alarm.until(handler.due()) => handler.on_due(&mut self.feeds),
                request = handler.request() => handler.on_request(request),
                (entry, origin) = self.feeds.next() => handler.on_entry(entry, origin, &mut self.feeds),
            };
            if let Some(end) = step? {
                return Ok(end);
            }
        }
    }

    /// For a caller that has more to wait for after `run`.
    pub async fn next_signal(&mut self) -> Signal {
        self.signals.wait().await
    }
}

/// Each of these gets every signal that arrives while it exists.
pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// SIGINT, SIGTERM, SIGHUP and `more_signals`.
    pub fn catch(more_signals: &[Signal]) -> std::io::Result<Self> {
        let catch = |signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?));
        // A file size limit is then an error like a full disk, and not the end of the process.
        drop(catch(Signal::SIGXFSZ)?);
        // Under nohup, a hang-up is to stay ignored.
        let ignored =
            procfs::process::Process::myself().and_then(|own| own.status()).map_or(0, |own| own.sigign);
        let hang_up = (ignored & 1 << (Signal::SIGHUP as u32 - 1) == 0).then_some(Signal::SIGHUP);
        let signals = [Signal::SIGINT, Signal::SIGTERM].iter().chain(&hang_up).chain(more_signals);
        signals.copied().map(catch).collect::<std::io::Result<_>>().map(Self)
    }

    pub fn wait(&mut self) -> impl Future<Output = Signal> {
        std::future::poll_fn(|context| self.arrived(context).map_or(Poll::Pending, Poll::Ready))
    }

    /// One that has arrived and that `wait` has not given yet.
    pub fn take_pending(&mut self) -> Option<Signal> {
        self.arrived(&mut Context::from_waker(Waker::noop()))
    }

    fn arrived(&mut self, context: &mut Context) -> Option<Signal> {
        self.0.iter_mut().find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal))
    }
}
