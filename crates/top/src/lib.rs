//! `hostprof top`: a handler of the recorder's loop that draws each tick on the terminal.

use anyhow::Context;
use hostprof_analyze::live::{Live, Snapshot};
use hostprof_hide::Masks;
use hostprof_recorder::feeds::{Feeds, Origin, Scope};
use hostprof_recorder::{EventLoop, Handler, Plan, Recorder, Step, block_on, say};
use hostprof_recording::{EndReason, Entry, Mark, Notice};
use hostprof_render::top::Screen;
use hostprof_render::top::ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use hostprof_render::top::ratatui::{self, DefaultTerminal};
use hostprof_render::units::clock;
use nix::sys::signal::{Signal, raise};
use std::io;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// A benchmark reports a window just after it ends, so a tick is shown this late, together with it.
const LONGEST_FEED_DELAY: Duration = Duration::from_millis(250);

pub struct Options {
    pub plan: Plan,
    pub socket: Option<PathBuf>,
    /// A command line, shown while there is no feed.
    pub how_to_feed: String,
    /// None if names are to be shown.
    pub masks: Option<Masks>,
    pub colour: bool,
}

enum Request {
    Quit,
    Pause,
    Suspend,
    Repaint,
}

struct Top {
    recorder: Recorder,
    has_target: bool,
    subject: String,
    how_to_feed: String,
    colour: bool,
    live: Live,
    masks: Option<Masks>,
    /// A tick, and when to show it.
    unshown: Option<(Vec<Entry>, Instant)>,
    feed_delay: Duration,
    message: Option<String>,
    paused: Option<Snapshot>,
    keys: mpsc::UnboundedReceiver<Request>,
    /// None while suspended.
    display: Option<Display>,
}

/// Runs until the user quits or the target exits.
pub fn run(options: Options) -> anyhow::Result<()> {
    block_on(async {
        let scope = Scope::Personal { targets: options.plan.parties.targets.clone(), has_load: false };
        let mut events =
            EventLoop::new(options.socket.as_deref(), scope, &[Signal::SIGQUIT, Signal::SIGTSTP])?;
        let mut top = Top::start(options)?;
        events.feeds.set_start(top.recorder.started());
        top.draw()?;
        if events.run(&mut top).await? == EndReason::TargetExited {
            top.display = None;
            say(&format!("{} has exited", top.subject));
        }
        Ok(())
    })
}

impl Top {
    fn start(Options { plan, mut how_to_feed, mut masks, colour, .. }: Options) -> anyhow::Result<Self> {
        let has_target = !plan.parties.targets.is_empty();
        let mut recorder = Recorder::attach(&plan)?;
        let mut live = Live::default();
        live.take(hidden(recorder.start(), &mut masks), recorder.readings(), None)
            .map_err(anyhow::Error::msg)?;
        let mut subject = recorder.header().target;
        if let Some(masks) = &mut masks {
            subject = subject.map(|program| masks.program(&program));
            how_to_feed = masks.sentence(&how_to_feed);
        }
        let subject = subject.unwrap_or("the host".into());
        let feed_delay = LONGEST_FEED_DELAY.min(plan.interval / 4);
        let (display, (sender, keys)) = (Some(Display::open()?), mpsc::unbounded_channel());
        std::thread::spawn(move || forward_keys(&sender));
        let (unshown, message, paused) = Default::default();
        Ok(Self {
            recorder,
            has_target,
            subject,
            how_to_feed,
            colour,
            live,
            masks,
            unshown,
            feed_delay,
            message,
            paused,
            keys,
            display,
        })
    }

    fn draw(&mut self) -> Step<EndReason> {
        let screen = Screen {
            now: self.paused.as_ref().unwrap_or(&self.live.now),
            subject: &self.subject,
            how_to_feed: &self.how_to_feed,
            message: self.message.as_deref(),
            is_paused: self.paused.is_some(),
            colour: self.colour,
        };
        if let Some(display) = &mut self.display {
            display.0.draw(|frame| screen.draw(frame)).context("cannot write to the terminal")?;
        }
        Ok(None)
    }
}

impl Handler for Top {
    type Request = Request;
    type End = EndReason;

    fn due(&self) -> Instant {
        self.unshown.as_ref().map_or(self.recorder.due(), |(_, at)| *at)
    }

    fn on_due(&mut self, feeds: &mut Feeds) -> Step<EndReason> {
        match self.unshown.take() {
            Some((tick, _)) => {
                let tick = hidden(tick, &mut self.masks);
                self.live.take(tick, self.recorder.readings(), feeds.rate()).map_err(anyhow::Error::msg)?
            }
            None if self.has_target && !self.recorder.host().target_lives() => {
                return Ok(Some(EndReason::TargetExited));
            }
            None => self.unshown = Some((self.recorder.tick(), Instant::now() + self.feed_delay)),
        }
        self.draw()
    }

    fn on_signal(&mut self, signal: Signal) -> Step<EndReason> {
        self.on_request(if signal == Signal::SIGTSTP { Request::Suspend } else { Request::Quit })
    }

    fn on_entry(&mut self, mut entry: Entry, _: Origin, _: &mut Feeds) -> Step<EndReason> {
        if let (Some(masks), Entry::Mark(_) | Entry::Notice(_)) = (&mut self.masks, &entry) {
            masks.hide_entry(&mut entry);
        }
        match entry {
            Entry::Mark(Mark { name, at_us }) => self.message = Some(dated(at_us as f64, &name)),
            Entry::Notice(Notice { text, at_us, .. }) => {
                self.message = Some(dated(at_us as f64, &text));
                // It may have gone to stderr too, over the screen.
                return self.on_request(Request::Repaint);
            }
            entry => self.recorder.observe(&entry),
        }
        self.draw()
    }

    async fn request(&mut self) -> Request {
        self.keys.recv().await.unwrap_or(Request::Quit)
    }

    fn on_request(&mut self, request: Request) -> Step<EndReason> {
        match request {
            Request::Quit => return Ok(Some(EndReason::Interrupted)),
            Request::Pause => self.paused = self.paused.is_none().then(|| self.live.now.clone()),
            Request::Suspend => {
                self.display = None;
                raise(Signal::SIGSTOP)?;
                self.display = Some(Display::open()?);
            }
            Request::Repaint => self.display.iter_mut().try_for_each(Display::repaint)?,
        }
        self.draw()
    }
}

fn hidden(mut entries: Vec<Entry>, masks: &mut Option<Masks>) -> Vec<Entry> {
    if let Some(masks) = masks {
        entries.iter_mut().for_each(|entry| masks.hide_entry(entry));
    }
    entries
}

fn dated(at_us: f64, text: &str) -> String {
    format!("{}: {text}", clock((at_us / 1e6).round()))
}

/// The terminal, which is put back as it was when this is dropped.
// ratatui's own `Drop` would panic on a terminal that has hung up.
struct Display(ManuallyDrop<DefaultTerminal>);

impl Display {
    fn open() -> anyhow::Result<Self> {
        let terminal = ratatui::try_init().inspect_err(|_| drop(ratatui::try_restore()));
        Ok(Self(ManuallyDrop::new(terminal.context("cannot set up the terminal")?)))
    }

    /// Makes the next draw write every cell.
    fn repaint(&mut self) -> io::Result<()> {
        let area = self.0.get_frame().area();
        self.0.resize(area)
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        let _ = (self.0.show_cursor(), ratatui::try_restore());
    }
}

/// In raw mode the terminal turns no key into a signal.
fn forward_keys(sender: &mpsc::UnboundedSender<Request>) {
    while let Ok(event) = event::read() {
        let request = match event {
            Event::Resize(..) => Request::Repaint,
            Event::Key(key) => match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Char('q' | 'Q') | KeyCode::Esc, _) | (KeyCode::Char('c' | '4'), true) => {
                    Request::Quit
                }
                (KeyCode::Char(' ' | 'p'), false) => Request::Pause,
                (KeyCode::Char('z'), true) => Request::Suspend,
                (KeyCode::Char('l'), true) => Request::Repaint,
                _ => continue,
            },
            _ => continue,
        };
        let _ = sender.send(request);
    }
}
