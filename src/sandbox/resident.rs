//! A program that is spoken to through its standard streams: an MCP server or an outside agent.

use std::collections::HashSet;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};

use super::backend::{Backend, find_program};
use super::capture::Capture;
use super::keeper::Launch;
use super::process::{Limits, code_of, keeper_command};
use super::{Exit, Job, Sandbox, tree};
use crate::config::{McpServer, SandboxConfig};
use crate::error::{Error, IoContext, Result};
use crate::scratch::Scratch;

/// How long to wait for the keeper to clear up. After that it goes on alone.
const CLEARING_LIMIT: Duration = Duration::from_secs(5);
/// A program that is still forking after so many rounds is left to the limit on processes.
const PAUSING_ROUNDS: usize = 10;

/// Ended when dropped.
pub struct Resident {
    keeper: Child,
    limits: Limits,
    errors: Arc<Mutex<Capture>>,
    listener: JoinHandle<()>,
    _folders: (Scratch, Option<Scratch>),
}

pub struct Pipes {
    pub input: PipeWriter,
    pub output: ChildStdout,
}

impl Sandbox {
    /// `secrets` are the variables that the server's `env` names. `like` says what to hide and keep read-only.
    pub fn start_server(
        &self,
        server: &McpServer,
        secrets: Vec<(String, String)>,
        like: &Job,
    ) -> Result<(Resident, Pipes)> {
        let own = self.for_server(server, secrets)?;
        let real_home = dirs::home_dir().filter(|_| !server.sandbox);
        let home = real_home.map(|home| ("HOME".to_owned(), home.display().to_string()));
        let search_path = server.reach().map(|_| ("PATH".to_owned(), search_path_outside(&self.workspace)));
        let job = Job {
            script: &self.script_of(server)?,
            shields: like.shields.clone(),
            network: server.network,
            env: home.into_iter().chain(search_path).chain(server.variables.clone()).collect(),
            has_input: true,
            ..Job::default()
        };
        let limits = Limits::new(&own.config, false);
        let (launch, folder) = own.launch(&job, &limits)?;
        Resident::start(launch, &self.workspace, limits, (own.scratch, folder)).cannot("start the program")
    }

    /// It has a home folder of its own, so that no command can plant settings there or read what it saves.
    fn for_server(&self, server: &McpServer, passed: Vec<(String, String)>) -> Result<Self> {
        let backend = if server.sandbox { self.backend()?.clone() } else { Backend::None };
        // In a container the program is the image's.
        let program = installation(&server.command).into_iter().filter(|_| !matches!(backend, Backend::Container(_)));
        let config = SandboxConfig {
            read: self.config.read.iter().chain(&server.read).cloned().chain(program).collect(),
            write: [&self.config.write[..], &server.write].concat(),
            ..self.config.clone()
        };
        // What a model's command can write must not reach a server that holds a token.
        Ok(Self { config, passed, caches: Default::default(), ..self.sibling(backend)? })
    }

    /// A server that reaches beyond the sandbox must not run what a model wrote, as `python -m` would in the workspace.
    fn script_of(&self, server: &McpServer) -> Result<String> {
        let is_in_image = server.sandbox && matches!(self.backend(), Ok(Backend::Container(_)));
        let mut program = server.command.to_string_lossy().into_owned();
        if let Some(reach) = server.reach().filter(|_| !is_in_image) {
            let found = find_program(&program, &self.workspace).ok_or_else(|| {
                Error::usage(format!("{program} is not installed outside the workspace"))
                    .hint(format!("a server that {reach} must be one that no task can change"))
            })?;
            program = found.to_string_lossy().into_owned();
        }
        let workspace = self.workspace.to_string_lossy();
        let arguments = server.args.iter().map(|word| word.replace("{workspace}", &workspace));
        let away = if server.reach().is_some() { "cd / && " } else { "" };
        Ok(format!("{away}exec {}", shell_words::join([program].into_iter().chain(arguments))))
    }
}

/// `#!/usr/bin/env python` must not find the workspace's.
fn search_path_outside(workspace: &Path) -> String {
    let is_outside =
        |folder: &Path| folder.is_absolute() && folder.canonicalize().is_ok_and(|real| !real.starts_with(workspace));
    let folders = std::env::var("PATH").unwrap_or_default();
    folders.split(':').filter(|folder| is_outside(Path::new(folder))).collect::<Vec<_>>().join(":")
}

/// What a program given by its path needs to read: itself, or the virtual environment or prefix that holds it.
fn installation(program: &Path) -> Vec<PathBuf> {
    match program.parent().filter(|folder| folder.ends_with("bin")) {
        Some(bin) => ["bin", "lib", "lib64", "libexec", "pyvenv.cfg"].map(|name| bin.with_file_name(name)).into(),
        None => vec![program.to_owned()],
    }
}

impl Resident {
    pub(super) fn start(
        launch: Launch,
        folder: &Path,
        limits: Limits,
        folders: (Scratch, Option<Scratch>),
    ) -> io::Result<(Self, Pipes)> {
        let ((its_input, input), (stderr, its_stderr)) = (io::pipe()?, io::pipe()?);
        let descriptor = its_input.as_raw_fd();
        let orders = serde_json::to_string(&Launch { input: Some(descriptor), ..launch })? + "\n";
        let errors = Arc::default();
        let listener = listen(stderr, Arc::clone(&errors))?;
        let mut command = keeper_command(folder)?;
        // SAFETY: between fork and exec this makes one system call, on a descriptor that is open until after the spawn.
        unsafe {
            command.pre_exec(move || Ok(fcntl_setfd(BorrowedFd::borrow_raw(descriptor), FdFlags::empty())?));
        }
        let keeper = command.stdout(Stdio::piped()).stderr(its_stderr).spawn()?;
        let mut resident = Self { keeper, limits, errors, listener, _folders: folders };
        resident.keeper.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(orders.as_bytes())?;
        let output = resident.keeper.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((resident, Pipes { input, output }))
    }

    /// Suspends its processes, so that they write nothing while no snapshot is watching.
    pub fn pause(&self) {
        let mut paused = HashSet::new();
        for _ in 0..PAUSING_ROUNDS {
            let new: Vec<Pid> = self.processes().into_iter().filter(|&pid| paused.insert(pid)).collect();
            if new.is_empty() {
                return;
            }
            signal(new, Signal::STOP);
        }
    }

    pub fn resume(&self) {
        signal(self.processes(), Signal::CONT);
    }

    fn processes(&self) -> Vec<Pid> {
        tree::descendants(Pid::from_child(&self.keeper))
    }

    /// The limit on memory or processes that it has passed.
    pub fn excess(&self) -> Option<Exit> {
        self.limits.census(Pid::from_child(&self.keeper))
    }

    /// For a program whose input is closed, and that may want to save something.
    pub fn wait_at_most(&mut self, time: Duration) {
        let started = Instant::now();
        while started.elapsed() < time && matches!(self.keeper.try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Returns its exit status and what it wrote to standard error.
    pub fn end(mut self) -> (Option<i32>, String) {
        (self.kill(), std::mem::take(&mut *self.errors.lock()).into_text())
    }

    fn kill(&mut self) -> Option<i32> {
        let lifeline = self.keeper.stdin.take()?;
        drop(lifeline);
        let stopped = Instant::now();
        loop {
            let status = self.keeper.try_wait().ok()?;
            if (status.is_some() && self.listener.is_finished()) || stopped.elapsed() > CLEARING_LIMIT {
                return status.map(code_of);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.kill();
    }
}

fn signal(processes: Vec<Pid>, signal: Signal) {
    for pid in processes {
        // It may have ended meanwhile.
        let _ = kill_process(pid, signal);
    }
}

fn listen(mut stream: PipeReader, capture: Arc<Mutex<Capture>>) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer) {
            capture.lock().push(&buffer[..count]);
        }
    })
}
