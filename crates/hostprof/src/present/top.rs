//! `hostprof top`.

use crate::feeds::{Feeds, Scope, SocketArg};
use crate::record::{Alarm, Parties, Recorder, RecorderArgs, TargetArgs, say};
use anyhow::{Context, ensure};
use hostprof_analyze::units::clock;
use hostprof_analyze::views::{Live, Snapshot};
use hostprof_recording::{Entry, Mark, Notice};
use hostprof_render::top::Screen;
use hostprof_render::top::ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use hostprof_render::top::ratatui::{self, DefaultTerminal};
use nix::sys::signal::{Signal, raise};
use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

const LONGEST_FEED_DELAY: Duration = Duration::from_millis(250);

/// Watch throughput, thread time, locks, disks and huge pages live
#[derive(clap::Args)]
#[command(after_help = "Example:
  sudo hostprof top --pid $(pidof mariadbd)
  sysbench ... --report-interval=1 run | hostprof-feed      (in another terminal)")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    recorder: RecorderArgs,
    #[command(flatten)]
    socket: SocketArg,
}

enum Request {
    Quit,
    Pause,
    Suspend,
    Repaint,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let pids = self.target.pids()?;
        ensure!(
            io::stdout().is_terminal(),
            "top needs a terminal; for a file or a pipe, use `hostprof record`"
        );
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.watch(pids))?.inspect(|farewell| say(farewell));
        Ok(ExitCode::SUCCESS)
    }

    /// Gives what is to be said once the screen is gone.
    async fn watch(self, targets: Vec<u32>) -> anyhow::Result<Option<String>> {
        let (sender, mut requests) = mpsc::unbounded_channel();
        forward_signals(&sender)?;
        let scope = Scope::Personal { targets: targets.clone(), has_load: false };
        let mut feeds = Feeds::listen(self.socket.socket.as_deref(), scope)?;
        let has_target = !targets.is_empty();
        let mut recorder = Recorder::attach(&self.recorder.plan(Parties { targets, clients: Vec::new() }))?;
        let mut live = Live::default();
        live.take(recorder.start(), recorder.readings(), None).map_err(anyhow::Error::msg)?;
        feeds.set_start(recorder.started());
        let subject = recorder.header().target.unwrap_or("the host".into());
        let (how_to_feed, colour) = (feeds.how_to_feed(), super::terminal().colour);

        let mut display = Display::open()?;
        std::thread::spawn(move || forward_keys(&sender));
        let (mut message, mut paused) = (None::<String>, None::<Snapshot>);
        // A benchmark reports a window just after it ends, so a tick is shown a little late, with its own.
        let feed_delay = LONGEST_FEED_DELAY.min(self.recorder.interval / 4);
        let mut alarm = Alarm::new()?;
        let mut unshown = None::<(Vec<Entry>, Instant)>;
        loop {
            let screen = Screen {
                now: paused.as_ref().unwrap_or(&live.now),
                subject: &subject,
                how_to_feed: &how_to_feed,
                message: message.as_deref(),
                is_paused: paused.is_some(),
                colour,
            };
            display.0.draw(|frame| screen.draw(frame)).context("cannot write to the terminal")?;
            tokio::select! {
                biased;
                request = requests.recv() => match request.unwrap_or(Request::Quit) {
                    Request::Quit => return Ok(None),
                    Request::Pause => paused = paused.is_none().then(|| live.now.clone()),
                    Request::Suspend => {
                        drop(display);
                        raise(Signal::SIGSTOP)?;
                        display = Display::open()?;
                    }
                    Request::Repaint => display.repaint()?,
                },
                () = alarm.until(unshown.as_ref().map_or(recorder.due(), |(_, at)| *at)) => match unshown.take() {
                    Some((tick, _)) => live.take(tick, recorder.readings(), feeds.rate()).map_err(anyhow::Error::msg)?,
                    None if has_target && !recorder.host().target_lives() => {
                        return Ok(Some(format!("{subject} has exited")));
                    }
                    None => unshown = Some((recorder.tick(), Instant::now() + feed_delay)),
                },
                (entry, _) = feeds.next() => match entry {
                    Entry::Mark(Mark { name: text, at_us }) => message = Some(dated(at_us as f64, &text)),
                    Entry::Notice(Notice { text, at_us, .. }) => {
                        message = Some(dated(at_us as f64, &text));
                        // It may have gone to stderr too.
                        display.repaint()?;
                    }
                    entry => recorder.observe(&entry),
                },
            }
        }
    }
}

fn dated(at_us: f64, text: &str) -> String {
    format!("{}: {text}", clock((at_us / 1e6).round()))
}

/// The terminal, which is put back as it was when this is dropped.
// Its own drop would panic on a terminal that has hung up.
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

fn forward_signals(sender: &mpsc::UnboundedSender<Request>) -> io::Result<()> {
    for number in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT, Signal::SIGTSTP] {
        let (mut stream, sender) = (signal(SignalKind::from_raw(number as i32))?, sender.clone());
        tokio::spawn(async move {
            while stream.recv().await.is_some() {
                let _ = sender.send(if number == Signal::SIGTSTP { Request::Suspend } else { Request::Quit });
            }
        });
    }
    Ok(())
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
    let _ = sender.send(Request::Quit);
}
