//! The recorder's end of the socket.

use super::clock::now_us;
use super::intake::{Intake, Message, PolledSettings, check};
use super::load::{Load, Surroundings};
use super::origin::{Enclosing, Origin, Peer, Scope};
use super::socket::{self, Access, Bound, WHO_MAY_FEED};
use crate::user::User;
use hostprof_feed::Event;
use hostprof_recording::Entry;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

/// A server's settings come in one line.
const LONGEST_LINE: u64 = 256 * 1024;
const MOST_CONNECTIONS: usize = 256;
/// Enough for a thousand threads that each report every second.
const BYTES_PER_SECOND: f64 = 200_000.0;
const BURST_BYTES: f64 = 2_000_000.0;
/// After a refusal no one is let in for this long, which bounds a flood of connections too.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(200);

/// All feeds of one recorder.
pub struct Feeds {
    messages: mpsc::Receiver<Message>,
    acceptor: Acceptor,
    intake: Intake,
    chosen: Option<PathBuf>,
    bound: Option<Bound>,
    tasks: JoinSet<()>,
}

#[derive(Clone)]
struct Acceptor {
    messages: mpsc::Sender<Message>,
    sources: Arc<AtomicU64>,
    refusals: Arc<AtomicU64>,
    scope: Scope,
    access: Access,
}

impl Feeds {
    /// Entries are timed from now, until `set_start`. Call it inside a tokio runtime.
    pub fn listen(chosen: Option<&Path>, scope: Scope) -> anyhow::Result<Self> {
        let (sender, messages) = mpsc::channel(1024);
        let access = Access::of(&User::invoking()?, matches!(scope, Scope::Shared));
        let acceptor =
            Acceptor { messages: sender, sources: Arc::default(), refusals: Arc::default(), scope, access };
        let (intake, chosen) = (Intake::default(), chosen.map(std::path::absolute).transpose()?);
        let mut feeds = Self { messages, acceptor, intake, chosen, bound: None, tasks: JoinSet::new() };
        feeds.set_start(Instant::now());
        match socket::bind(feeds.chosen.as_deref(), access) {
            Ok((listener, bound)) => {
                feeds.tasks.spawn(feeds.acceptor.clone().accept(UnixListener::from_std(listener)?));
                feeds.bound = Some(bound);
            }
            Err(error) if feeds.chosen.is_some() => return Err(error),
            Err(error) => feeds.intake.notice(format!("hostprof-feed cannot reach this recorder: {error:#}")),
        }
        Ok(feeds)
    }

    pub fn set_start(&mut self, start: Instant) {
        self.intake.start_us = now_us() - start.elapsed().as_micros() as i64;
    }

    /// Waits for a `Feed`, `Window`, `FeedEnd`, `Mark`, `Settings` or `Notice`. Safe to cancel.
    pub async fn next(&mut self) -> (Entry, Origin) {
        loop {
            if let Some(entry) = self.intake.ready.pop_front() {
                return entry;
            }
            self.intake.take(self.messages.recv().await.expect("we hold a sender"));
        }
    }

    /// The entries that are still on their way.
    pub async fn finish(&mut self) -> Vec<(Entry, Origin)> {
        let deadline = Instant::now() + Duration::from_millis(500);
        while let Ok(Some(message)) =
            tokio::time::timeout(Duration::from_millis(20), self.messages.recv()).await
        {
            self.intake.take(message);
            if Instant::now() > deadline {
                break;
            }
        }
        self.intake.ready.drain(..).collect()
    }

    /// The server settings that are known now, for a recording that starts later than they were sent.
    pub fn polled(&mut self) -> impl Iterator<Item = &PolledSettings> {
        self.intake.forget_stale_settings();
        self.intake.polled.values()
    }

    /// The latest work per second, and its unit.
    pub fn rate(&self) -> Option<(f64, String)> {
        self.intake.rate()
    }

    /// Starts a command whose output feeds this recorder and the others, and holds it until `release`.
    pub fn launch(
        &mut self,
        command: &[OsString],
        surroundings: &Surroundings,
        targets: &[u32],
    ) -> anyhow::Result<Load> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        theirs.set_nonblocking(true)?;
        self.tasks.spawn(
            self.acceptor
                .clone()
                .read(UnixStream::from_std(ours)?, Peer::new(std::process::id(), self.acceptor.access.uid)),
        );
        let path = self.bound.as_ref().map(|bound| bound.path.clone());
        Load::hold(
            command,
            surroundings,
            self.chosen.clone(),
            (path.unwrap_or_default(), theirs),
            Enclosing::of_own_load(targets),
        )
    }
}

impl Acceptor {
    async fn accept(self, listener: UnixListener) {
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let mut readers = JoinSet::new();
        loop {
            let accepted = listener.accept().await;
            while readers.try_join_next().is_some() {}
            // An error is a lack of descriptors, which may pass.
            if accepted.is_err() || self.refusals.swap(0, Ordering::Relaxed) > 0 {
                tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
            }
            let Ok((stream, _)) = accepted else { continue };
            let Some(peer) = stream.peer_cred().ok().filter(|peer| self.access.admits(peer)) else {
                self.refuse(&stream, WHO_MAY_FEED).await;
                continue;
            };
            if let Ok(place) = Arc::clone(&places).try_acquire_owned() {
                let reader = self.clone().read(stream, Peer::new(peer.pid().unwrap_or(0) as u32, peer.uid()));
                readers.spawn(async move { (reader.await, place) });
            } else {
                self.refuse(&stream, &format!("{MOST_CONNECTIONS} feeds are connected already")).await;
            }
        }
    }

    async fn read(self, stream: UnixStream, peer: Peer) {
        let source = self.sources.fetch_add(1, Ordering::Relaxed);
        let mut stream = BufReader::new(stream);
        if let Err(why) = self.pass_events(&mut stream, source, peer).await {
            self.refuse(stream.get_ref(), &why).await;
        }
        let _ = self.messages.send(Message::Closed(source)).await;
    }

    async fn pass_events(
        &self,
        stream: &mut BufReader<UnixStream>,
        source: u64,
        mut peer: Peer,
    ) -> Result<(), String> {
        let (mut allowance, mut refilled) = (BURST_BYTES, Instant::now());
        let (mut line, mut is_first) = (Vec::new(), true);
        loop {
            line.clear();
            let length = (&mut *stream).take(LONGEST_LINE).read_until(b'\n', &mut line).await.unwrap_or(0);
            if length as u64 == LONGEST_LINE {
                return Err(format!("a line is longer than {} KiB", LONGEST_LINE / 1024));
            } else if line.last() != Some(&b'\n') {
                return Ok(());
            }
            if std::mem::take(&mut is_first)
                && let Ok(hello) = serde_json::from_slice(&line)
            {
                peer.greeted(hello);
                continue;
            }
            if !self.access.admits_user(peer.origin.user) {
                return Err(WHO_MAY_FEED.into());
            }
            let mut event: Event = serde_json::from_slice(&line).map_err(
                |_| "it sent something other than hostprof-feed's messages; pipe it through hostprof-feed",
            )?;
            check(&event)?;
            // A run or a mark is small, but costs a reader of the recording far more than a window.
            let cost =
                if matches!(event, Event::Window(_) | Event::End(_)) { length } else { length.max(2000) };
            let earned =
                std::mem::replace(&mut refilled, Instant::now()).elapsed().as_secs_f64() * BYTES_PER_SECOND;
            allowance = (allowance + earned).min(BURST_BYTES) - cost as f64;
            if allowance < 0.0 {
                return Err("it sent a flood of reports; report about once a second".into());
            }
            if let Event::Start { feed, .. } = &mut event {
                // Our load's output may be read again by a `record` around us, but not by us.
                feed.nested &= !peer.is_this_process();
            }
            let message = match peer.counts(&event, &self.scope) {
                true => Message::Event(source, Box::new(event), peer.origin.clone()),
                false if matches!(event, Event::Mark(_)) => continue,
                false => Message::LeftOut,
            };
            let _ = self.messages.send(message).await;
        }
    }

    async fn refuse(&self, stream: &UnixStream, why: &str) {
        self.refusals.fetch_add(1, Ordering::Relaxed);
        let flags = nix::sys::socket::MsgFlags::MSG_DONTWAIT;
        let _ = nix::sys::socket::send(
            std::os::fd::AsRawFd::as_raw_fd(stream),
            format!("{why}\n").as_bytes(),
            flags,
        );
        let _ = self.messages.send(Message::Refused(why.into())).await;
    }
}
