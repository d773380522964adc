//! The only way to run a command: confined, with a clean environment and limits.

mod bubblewrap;
mod capture;
#[cfg(target_os = "linux")]
mod landlock;
mod policy;
mod process;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::{BackendChoice, SandboxConfig, Settings};
use crate::error::{Error, IoContext, Result};

pub const SHELL: &str = "/bin/sh";

pub struct Sandbox {
    backend: Result<Backend>,
    /// The user agreed to run commands unconfined.
    is_waived: AtomicBool,
    config: SandboxConfig,
    workspace: PathBuf,
    state_folder: PathBuf,
    /// The commands' own home and temporary folder.
    scratch: tempfile::TempDir,
    environment: Vec<(String, std::ffi::OsString)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Backend {
    Bubblewrap,
    #[cfg(target_os = "linux")]
    Landlock,
    None,
}

impl Backend {
    fn choose(choice: BackendChoice) -> Result<Self> {
        let obstacle = match choice {
            BackendChoice::None => return Ok(Self::None),
            BackendChoice::Landlock => "Landlock needs Linux 6.2 or later".to_owned(),
            BackendChoice::Auto | BackendChoice::Bubblewrap => match bubblewrap::probe() {
                Ok(()) => return Ok(Self::Bubblewrap),
                Err(why) => why,
            },
        };
        #[cfg(target_os = "linux")]
        if choice != BackendChoice::Bubblewrap && landlock::is_available() {
            return Ok(Self::Landlock);
        }
        Err(Error::usage(format!("there is no sandbox to run commands in: {obstacle}"))
            .hint("install bubblewrap, or accept the risk with --set sandbox.backend=none"))
    }
}

#[derive(Debug, Default)]
pub struct Job<'a> {
    pub script: &'a str,
    pub is_check: bool,
    /// Paths inside the workspace that the command must not change.
    pub read_only: Vec<PathBuf>,
    /// Files inside the workspace that the command must not read.
    pub hidden: Vec<PathBuf>,
    /// This one command may use the network.
    pub network: bool,
    /// Further variables.
    pub env: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub struct Outcome {
    pub exit: Exit,
    /// Both streams as they were interleaved, with the middle left out if they were long.
    pub output: String,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Code(i32),
    TimedOut(Duration),
    Cancelled,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// The output, and how the command ended unless it passed.
    pub fn report(&self) -> String {
        let output = self.output.trim_end();
        match self.exit {
            Exit::Code(0) => output.to_owned(),
            Exit::Code(code) => format!("{output}\n[exit status {code}]"),
            Exit::TimedOut(limit) => {
                format!("{output}\n[timed out: stopped at the time limit of {}]", humantime::format_duration(limit))
            }
            Exit::Cancelled => format!("{output}\n[interrupted]"),
        }
        .trim_start_matches('\n')
        .to_owned()
    }
}

impl Sandbox {
    pub fn new(settings: &Settings, workspace: &Path, state_folder: &Path) -> Result<Self> {
        let config = settings.config.sandbox.clone();
        let backend = Backend::choose(config.backend);
        let scratch = tempfile::Builder::new().prefix("loopwright-").tempdir().cannot("create a temporary folder")?;
        let environment =
            policy::prepare_environment(settings, scratch.path()).cannot("prepare the commands' home folder")?;
        Ok(Self {
            backend,
            is_waived: AtomicBool::new(false),
            config,
            workspace: workspace.to_owned(),
            state_folder: state_folder.to_owned(),
            scratch,
            environment,
        })
    }

    fn backend(&self) -> Result<Backend> {
        if self.is_waived.load(Ordering::Relaxed) { Ok(Backend::None) } else { self.backend.clone() }
    }

    /// Why no command can run, if there is no back end.
    pub fn obstacle(&self) -> Option<Error> {
        self.backend().err()
    }

    /// Runs later commands unconfined. Only for when the user has agreed.
    #[allow(dead_code)]
    pub fn do_without(&self) {
        self.is_waived.store(true, Ordering::Relaxed);
    }

    #[allow(dead_code)]
    pub fn also_read(&mut self, path: PathBuf) {
        self.config.read.push(path);
    }

    pub fn name(&self) -> String {
        match self.backend() {
            Ok(Backend::Bubblewrap) => "bubblewrap",
            #[cfg(target_os = "linux")]
            Ok(Backend::Landlock) => "landlock",
            Ok(Backend::None) | Err(_) => "none",
        }
        .to_owned()
    }

    /// One line for each guarantee that this back end lacks.
    #[allow(dead_code)]
    pub fn weaknesses(&self) -> Vec<&'static str> {
        match self.backend() {
            Ok(Backend::Bubblewrap) => Vec::new(),
            #[cfg(target_os = "linux")]
            Ok(Backend::Landlock) => vec!["cannot shield .git, secret files or large files inside the workspace"],
            Ok(Backend::None) | Err(_) => vec!["commands can read, write and reach whatever you can"],
        }
    }

    /// Whether [`Job::read_only`] and [`Job::hidden`] are enforced.
    #[allow(dead_code)]
    pub fn shields_workspace(&self) -> bool {
        matches!(self.backend(), Ok(Backend::Bubblewrap))
    }

    pub fn run(&self, job: &Job, cancel: &CancellationToken) -> Result<Outcome> {
        policy::forget_bytecode(self.scratch.path(), &self.workspace);
        let mut command = match self.backend()? {
            Backend::Bubblewrap => bubblewrap::command(self, job),
            #[cfg(target_os = "linux")]
            Backend::Landlock => landlock::command(self, job).cannot("set up Landlock")?,
            Backend::None => std::process::Command::new(SHELL),
        };
        command
            .args(["-c", job.script])
            .current_dir(&self.workspace)
            .env_clear()
            .envs(self.environment.iter().cloned())
            .envs(job.env.iter().cloned());
        let limit = if job.is_check { self.config.check_timeout } else { self.config.timeout };
        process::supervise(command, limit, cancel).cannot("start a command")
    }
}
