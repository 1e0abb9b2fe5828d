//! The service in the event loop: it hands each feed to the tracks that it is about.

use crate::config::Config;
use crate::prometheus::{Reply, Scrapes};
use crate::roster::{Followed, Roster};
use crate::routing::{self, Candidate};
use crate::systemd::Systemd;
use crate::watch::Watch;
use hostprof_recorder::feeds::{Feeds, Origin, Scope};
use hostprof_recorder::{EventLoop, Handler, Step, Target, block_on, say};
use hostprof_recording::{Entry, Feed, Side};
use hostprof_store::{Retention, Spool};
use nix::sys::signal::Signal;
use std::collections::BTreeMap;
use std::time::Instant;

/// Runs until SIGTERM or SIGINT. A target that is named here takes precedence over the configured one.
pub fn serve(config: Config, target: Target) -> anyhow::Result<()> {
    let watch = Watch::new(if target == Target::Unnamed { config.target() } else { target })?;
    let Config { max_size, keep_free, keep_history, keep_runs, .. } = config;
    let directory = std::path::absolute(config.directory())?;
    let spool = Spool::start(&directory, Retention { max_size, keep_free, keep_history, keep_runs }, say)?;
    block_on(async {
        let scrapes = Scrapes::listen(config.listen).await?;
        let mut events = EventLoop::new(config.socket.as_deref(), Scope::Shared, &[])?;
        let mut roster = Roster::start(config, watch, spool)?;
        events.feeds.set_start(roster.epoch);
        roster.write();
        say(&format!("ready; recordings go to {}", directory.display()));
        let systemd = Systemd::ready(roster.status());
        let mut service = Service { roster, scrapes, systemd, open_feeds: BTreeMap::new(), feed_count: 0 };
        service.brief_new_tracks(&mut events.feeds);
        events.run(&mut service).await?;

        Systemd::stopping();
        for (entry, origin) in events.feeds.finish().await {
            service.take(entry, origin, &mut events.feeds);
        }
        service.roster.stop();
        Ok(())
    })
}

struct Service {
    roster: Roster,
    scrapes: Scrapes,
    systemd: Systemd,
    /// By number.
    open_feeds: BTreeMap<u64, (Feed, Origin)>,
    feed_count: u64,
}

impl Handler for Service {
    type Request = Reply;
    type End = ();

    fn due(&self) -> Instant {
        self.roster.due().min(self.systemd.due)
    }

    fn on_due(&mut self, feeds: &mut Feeds) -> Step<()> {
        self.roster.step()?;
        self.brief_new_tracks(feeds);
        self.roster.write();
        self.systemd.report(self.roster.status());
        Ok(None)
    }

    fn on_signal(&mut self, signal: Signal) -> Step<()> {
        Ok((signal != Signal::SIGHUP).then_some(()))
    }

    fn on_entry(&mut self, entry: Entry, origin: Origin, feeds: &mut Feeds) -> Step<()> {
        self.take(entry, origin, feeds);
        Ok(None)
    }

    async fn request(&mut self) -> Reply {
        self.scrapes.next().await
    }

    fn on_request(&mut self, reply: Reply) -> Step<()> {
        let _ = reply.send(self.roster.scrape());
        Ok(None)
    }
}

impl Service {
    fn take(&mut self, entry: Entry, origin: Origin, feeds: &mut Feeds) {
        match &entry {
            Entry::Feed(feed) => {
                // Its server may have started a moment ago.
                if candidates(&self.roster.followed, &origin)
                    .iter()
                    .all(|(_, is_about)| *is_about != Some(true))
                {
                    self.roster.search(Some(&origin));
                    self.brief_new_tracks(feeds);
                }
                self.share_polled_settings(feeds, false);
                self.route(self.feed_count, feed, &origin, None);
                self.open_feeds.insert(self.feed_count, (feed.clone(), origin));
                self.feed_count += 1;
            }
            Entry::Settings(_) => self.share_polled_settings(feeds, true),
            Entry::Mark(_) => self.route_mark(&entry, &origin),
            _ => {
                // A benchmark that breaks off may be the first to notice that its server has died.
                if matches!(&entry, Entry::FeedEnd(end) if end.failure.is_some() || end.totals.is_none()) {
                    self.roster.check_all();
                }
                self.roster.tracks().for_each(|track| track.take_event(&entry));
            }
        }
        match entry {
            Entry::FeedEnd(end) => {
                self.open_feeds.remove(&end.feed);
                self.roster.write();
            }
            Entry::Notice(notice) => say(&notice.text),
            _ => {}
        }
    }

    /// Gives new tracks the settings and the feeds that arrived before they existed.
    fn brief_new_tracks(&mut self, feeds: &mut Feeds) {
        for name in std::mem::take(&mut self.roster.added) {
            self.share_polled_settings(feeds, true);
            for (number, (feed, origin)) in self.open_feeds.clone() {
                self.route(number, &feed, &origin, Some(&name));
            }
        }
    }

    /// Hands a feed to every track that it may be about, or only to the track named by `only`.
    fn route(&mut self, number: u64, feed: &Feed, origin: &Origin, only: Option<&str>) {
        let servers = owned(routing::servers_of(feed, &candidates(&self.roster.followed, origin)));
        for track in self.roster.tracks().filter(|track| servers.contains(&track.name)) {
            if only.is_none_or(|only| only == track.name) {
                track.shares_feeds = servers.len() > 1;
                track.add_feed(number, feed);
            }
        }
    }

    /// While its user has a benchmark running, a mark skips the servers that only other users drive.
    fn route_mark(&mut self, mark: &Entry, origin: &Origin) {
        let servers = owned(routing::likeliest(&[], &candidates(&self.roster.followed, origin)));
        let loads = self.open_feeds.iter().filter(|(_, (feed, _))| feed.side == Side::Client);
        let (own, others): (Vec<_>, Vec<_>) = loads.partition(|(_, (_, from))| from.user == origin.user);
        for Followed { track, .. } in &mut self.roster.followed {
            let takes = |loads: &[(&u64, _)]| loads.iter().any(|(number, _)| track.has_feed(**number));
            if servers.contains(&track.name) && (own.is_empty() || takes(&own) || !takes(&others)) {
                track.take_event(mark);
            }
        }
    }

    fn share_polled_settings(&mut self, feeds: &mut Feeds, has_changed: bool) {
        let now_us = self.roster.now_us();
        let routed = feeds.polled().map(|polled| {
            let protocol = polled.values.get("server.protocol").map_or("", String::as_str);
            (
                polled,
                owned(routing::likeliest(&[protocol], &candidates(&self.roster.followed, &polled.origin))),
            )
        });
        let routed: Vec<_> = routed.collect();
        for Followed { track, .. } in &mut self.roster.followed {
            let own = routed.iter().filter(|(_, servers)| servers.contains(&track.name));
            let own: Vec<_> = own.map(|(polled, _)| *polled).collect();
            track.set_polled(now_us, &own, has_changed);
        }
    }
}

fn candidates<'a>(followed: &'a [Followed], origin: &Origin) -> Vec<Candidate<'a>> {
    followed.iter().map(|followed| (followed.track.name.as_str(), origin.concerns(followed.pids()))).collect()
}

fn owned(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}
