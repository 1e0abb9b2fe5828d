//! Where debug files come from: debuginfod servers and the distribution's packages.

use anyhow::{Context, Result, ensure};
use hostprof_recorder::User;
use hostprof_recording::Module;
use hostprof_symbols::Namer;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// Asks the servers in `DEBUGINFOD_URLS` in turn, and says whether one had the module's debug file.
pub fn download(module: &Module, user: &User) -> bool {
    let servers = std::env::var("DEBUGINFOD_URLS").unwrap_or_default();
    let (Some(build_id), Some(path)) = (&module.build_id, Namer::download_path(module)) else { return false };
    // Other clients leave an empty file to remember a miss.
    if fs::metadata(&path).is_ok_and(|cached| cached.len() > 0) {
        return false;
    }
    servers.split_whitespace().any(|server| {
        let url = format!("{}/buildid/{build_id}/debuginfo", server.trim_end_matches('/'));
        let name = module.file_name().escape_debug();
        eprintln!("{name}: asking a debuginfod server");
        fetch(&url, &path, user).inspect_err(|error| eprintln!("{name}: {error:#}")).is_ok()
    })
}

/// curl brings the host's certificates and proxy settings with it.
fn fetch(url: &str, path: &Path, user: &User) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    let partial = user
        .acting(|| fs::create_dir_all(directory).and_then(|()| tempfile::NamedTempFile::new_in(directory)))
        .with_context(|| format!("cannot write to {}; set DEBUGINFOD_CACHE_PATH", directory.display()))?;
    let mut curl = user.command(&["curl", "--fail", "--silent", "--show-error", "--location", "--globoff"]);
    curl.args(["--connect-timeout", "15", "--speed-limit", "1000", "--speed-time", "90", "--config", "-"]);
    let mut curl = curl
        .stdin(Stdio::piped())
        .stdout(partial.as_file().try_clone()?)
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run curl, which fetches debug files")?;
    // A URL may hold a password, which other users could read among the arguments.
    writeln!(curl.stdin.take().context("curl has no input")?, "url = {url:?}")?;
    let outcome = curl.wait_with_output()?;
    ensure!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr).trim());
    Ok(user.acting(|| Ok(partial.persist(path).map(drop)?))?)
}

/// What would give a module's frames their names.
pub fn advice(module: &Module) -> String {
    let Some(build_id) = &module.build_id else {
        return "it has no build ID, so record again with a binary that is not stripped".into();
    };
    match debug_package(&module.path) {
        Some(package) => {
            format!("install {package} in the version that was recorded, or set DEBUGINFOD_URLS")
        }
        None => format!(
            "give --debug-dir a debug file with build ID {}, or set DEBUGINFOD_URLS",
            build_id.escape_debug()
        ),
    }
}

fn debug_package(path: &str) -> Option<String> {
    let ask = |program, arguments: &[&str]| {
        let output =
            Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).split([':', ',', '\n']).next()?.to_owned())
    };
    Path::new(path).is_absolute().then_some(())?;
    // dpkg knows many files by their names from before /lib became a link into /usr.
    let mut names = [path, path.strip_prefix("/usr").unwrap_or(path)].into_iter();
    match names.find_map(|name| ask("dpkg-query", &["--search", name])) {
        Some(package) if package == "libc6" => Some("libc6-dbg".into()),
        Some(package) => Some(format!("{package}-dbgsym")),
        None => ask("rpm", &["--query", "--queryformat", "%{NAME}-debuginfo\n", "--file", path]),
    }
}
