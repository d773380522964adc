//! The Landlock back end, which needs nothing installed. Landlock confines files, a seccomp filter limits
//! the kinds of socket, and the keeper judges each connection.

mod broker;
mod destinations;
mod files;
mod filter;

use std::ffi::OsString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

pub use files::is_available;
use serde::{Deserialize, Serialize};

use super::keeper::Launch;
use super::{Job, Sandbox};
use crate::config::Service;

const CAPABILITY_VERSION: u32 = 0x2008_0522;

#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    readable: Vec<OsString>,
    writable: Vec<OsString>,
    forbidden: Vec<OsString>,
    network: bool,
    services: Vec<Service>,
}

pub fn launch(sandbox: &Sandbox, job: &Job) -> Launch {
    let resolved =
        |paths: Vec<PathBuf>| paths.iter().filter_map(|path| Some(path.canonicalize().ok()?.into())).collect();
    let confinement = Confinement {
        readable: resolved(sandbox.readable()),
        writable: resolved(sandbox.writable(job)),
        forbidden: resolved(sandbox.forbidden()),
        network: sandbox.has_network(job),
        services: sandbox.config.connect.clone(),
    };
    Launch { landlock: Some(confinement), ..Launch::of_shell(Vec::new(), job.script, sandbox.variables(job)) }
}

pub fn weaknesses() -> Vec<&'static str> {
    let mut lines = vec![
        "cannot shield .git, secret files or large files inside the workspace",
        "modes and times of your files outside the workspace can be changed",
        "other processes' command lines and /dev/shm are within reach",
        "a server that a command starts can be reached from outside the sandbox",
    ];
    if !files::scopes_signals() {
        lines.push("before Linux 6.12 a command can signal your processes, and so outlive its end");
    }
    if !broker::can_borrow_sockets() {
        lines.push("pidfd_getfd is blocked here, so a program written to race the check can connect anywhere");
    }
    lines
}

impl Confinement {
    /// Called by the keeper, on the thread that then starts the command and before it has any other.
    pub fn apply(&self, command: &mut Command) -> io::Result<()> {
        let rules = files::rules(self)?;
        // Root's capabilities would let it read other processes' environments despite Landlock.
        let (mut header, no_capabilities) = ([CAPABILITY_VERSION, 0], [0u32; 6]);
        // SAFETY: both arrays have the layout that the call expects, and outlive it.
        checked(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), no_capabilities.as_ptr()) })?;
        // SAFETY: takes no pointer.
        checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }.into())?;

        // The filter binds only this thread and what it starts later, so the broker's comes first.
        let (sender, receiver) = std::sync::mpsc::channel();
        let confinement = self.clone();
        std::thread::Builder::new()
            .spawn(move || receiver.recv().map(|requests| broker::serve(requests, confinement)))?;
        if let Some(requests) = filter::install(self.network)? {
            sender.send(requests).map_err(io::Error::other)?;
        }
        // The keeper stays outside Landlock's domain, which keeps the command from tracing it.
        // SAFETY: between fork and exec this makes one system call, on a descriptor that it owns.
        unsafe {
            command.pre_exec(move || {
                checked(libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0)).map(drop)
            });
        }
        Ok(())
    }
}

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
