//! Where results go, and in which format.

use crate::overwrite::{ensure_not_an_input, ensure_replaceable};
use anyhow::Context;
use hostprof_recorder::User;
use hostprof_render::text::Detail;
use hostprof_render::{Page, Terminal};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

/// Wider lines are hard to read, however wide the terminal.
const WIDEST: usize = 110;
const NARROWEST: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    /// One file with charts, which opens offline
    #[value(alias = "htm")]
    Html,
}

#[derive(clap::Args)]
pub struct Output {
    /// What to write [default: by the name given to -o, or else text]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file instead of the standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show every row, figure, setting and stack frame
    #[arg(long)]
    full: bool,
}

impl Output {
    /// To the standard output.
    pub fn standard(format: Option<Format>, full: bool) -> Self {
        Self { format, output: None, full }
    }

    pub fn format(&self) -> Format {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let by_name = extension.and_then(|extension| clap::ValueEnum::from_str(extension, true).ok());
        self.format.or(by_name).unwrap_or(Format::Text)
    }

    pub fn detail(&self) -> Detail {
        if self.full { Detail::Full } else { Detail::Normal }
    }

    pub fn page(&self, page: &Page) -> String {
        match self.format() {
            Format::Html => hostprof_render::html::page(page),
            Format::Markdown => page.markdown(),
            _ => page.for_terminal(if self.output.is_none() { terminal() } else { Terminal::default() }),
        }
    }

    pub fn write(&self, content: &str, inputs: &[PathBuf]) -> anyhow::Result<()> {
        write_output(self.output.as_deref(), content.as_bytes(), inputs)
    }
}

/// The width and colours of the standard output.
pub fn terminal() -> Terminal {
    terminal_of(io::stdout())
}

pub fn terminal_of(stream: impl AsFd) -> Terminal {
    if !stream.as_fd().is_terminal() {
        return Terminal::default();
    }
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    let width = terminal_size::terminal_size_of(stream).map(|(width, _)| usize::from(width.0));
    Terminal {
        width: width.map_or(Terminal::default().width, |width| width.clamp(NARROWEST, WIDEST)),
        colour: !is_plain,
    }
}

/// Writes to a file or, with none or `-`, to the standard output, where a closed pipe is no error.
/// It replaces an earlier result, but never one of `inputs` or any recording.
pub fn write_output(path: Option<&Path>, content: &[u8], inputs: &[PathBuf]) -> anyhow::Result<()> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        let mut stdout = io::stdout().lock();
        return match stdout.write_all(content).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.context("cannot write to the standard output"),
        };
    };
    ensure_not_an_input(path, inputs)?;
    ensure_replaceable(path, content)?;
    let file = User::invoking()?.create(path);
    file.and_then(|mut file| file.write_all(content))
        .with_context(|| format!("cannot write {}", path.display()))
}
