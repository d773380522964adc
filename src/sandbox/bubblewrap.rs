//! The bubblewrap back end: new namespaces in which only the allowed paths exist.

use std::process::{Command, Stdio};

use super::{Job, SHELL, Sandbox};

const ISOLATION: [&str; 9] =
    ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"];

/// The error says why bubblewrap does not work here.
pub fn probe() -> Result<(), String> {
    let trial = Command::new("bwrap")
        .args(["--ro-bind", "/", "/"])
        .args(ISOLATION)
        .args([SHELL, "-c", ":"])
        .stdin(Stdio::null())
        .output();
    match trial {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(crate::text::title(&String::from_utf8_lossy(&output.stderr), 200)),
        Err(_) => Err("bubblewrap (bwrap) is not installed".to_owned()),
    }
}

pub fn command(sandbox: &Sandbox, job: &Job) -> Command {
    let mut bwrap = Command::new("bwrap");
    bwrap.args(ISOLATION).args(["--tmpfs", "/tmp"]);
    if sandbox.config.network || job.network {
        bwrap.arg("--share-net");
    }
    let (readable, writable) = (sandbox.readable(), sandbox.writable());
    for (option, paths) in [("--ro-bind", &readable), ("--bind", &writable), ("--ro-bind-try", &job.read_only)] {
        for path in paths {
            bwrap.arg(option).arg(path).arg(path);
        }
    }
    let is_mounted =
        |path: &&std::path::PathBuf| readable.iter().chain(&writable).any(|folder| path.starts_with(folder));
    for path in sandbox.forbidden().iter().chain(&job.hidden).filter(is_mounted) {
        bwrap.args(if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] }).arg(path);
    }
    bwrap.arg("--chdir").arg(&sandbox.workspace).args(["--", SHELL]);
    bwrap
}
