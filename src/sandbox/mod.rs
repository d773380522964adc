//! The only way to run a command: confined, with a clean environment and limits.

mod agent;
mod backend;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod caches;
mod capture;
mod container;
#[cfg(target_os = "linux")]
mod interception;
mod keeper;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod monitor;
mod outside;
mod pins;
mod policy;
mod process;
mod proxy;
mod registries;
#[cfg(target_os = "linux")]
mod relay;
mod resident;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod shields;
mod trace;
mod tree;
mod wrapper;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

pub use self::agent::find_agent;
use self::backend::Backend;
pub use self::backend::find_program;
use self::caches::Caches;
pub use self::caches::TOOLS;
use self::capture::Capture;
use self::keeper::Launch;
pub use self::keeper::own_program;
pub use self::outside::Outside;
use self::process::Limits;
pub use self::resident::{Pipes, Resident};
pub use self::shields::Shields;
pub use self::trace::{Trace, Tracing};
use crate::config::{BackendChoice, SandboxConfig, Settings};
use crate::error::{Error, IoContext, Result};
use crate::scratch::Scratch;

pub const SHELL: &str = "/bin/sh";
/// As a shell reports it.
const CANNOT_EXECUTE: i32 = 126;

pub struct Sandbox {
    backend: Result<Backend>,
    /// The user agreed to run commands unconfined.
    is_waived: AtomicBool,
    config: SandboxConfig,
    workspace: PathBuf,
    is_workspace_writable: bool,
    state_folder: PathBuf,
    /// Those of outside agents, which no command may read.
    logins: Vec<PathBuf>,
    /// Read-only, though they lie in a writable folder.
    pinned: Vec<PathBuf>,
    /// The commands' own home and temporary folder.
    scratch: Scratch,
    /// Done before the first command, which many runs and roles never come to.
    furnished: OnceLock<Result<()>>,
    caches: Caches,
    environment: Vec<(String, std::ffi::OsString)>,
    /// The variables that `sandbox.env` names.
    passed: Vec<(String, String)>,
    /// The withheld paths that the user has been told of.
    told: parking_lot::Mutex<std::collections::HashSet<PathBuf>>,
}

#[derive(Default)]
pub struct Job<'a> {
    pub script: &'a str,
    pub is_check: bool,
    pub shields: Shields,
    /// Only where [`Sandbox::traces`] says so.
    pub tracing: Option<Tracing>,
    /// This one command may use the network.
    pub network: bool,
    /// Further variables.
    pub env: Vec<(String, String)>,
    /// A folder in [`Sandbox::scratch`] for the reports of test runners. Some report in their output, so more of it is kept.
    pub reports: Option<&'a Path>,
    /// Pairs of a file and the one that it sees in its place. Only where [`Sandbox::overlays_files`] says so.
    pub overlay: Vec<(PathBuf, PathBuf)>,
    /// If it is less than the usual one.
    pub time_limit: Option<Duration>,
    /// It reads its standard input, as a server does.
    pub has_input: bool,
    /// Done in place of the script, so that the work of a [`Resident`] passes the same guards as a command.
    pub stand_in: Option<StandIn<'a>>,
    /// The stand-in starts its program anew, and passes [`Self::tracing`] on.
    pub is_traceable: bool,
}

type StandIn<'a> = &'a (dyn Fn(&Job) -> Result<Outcome> + Sync);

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
    /// Each of these holds its limit, in megabytes or processes.
    TooMuchMemory(u64),
    TooManyProcesses(u64),
    TooMuchOutput(u64),
    Cancelled,
}

impl Outcome {
    /// Times the work of a [`Job::stand_in`]. Its error is the output of a command that failed.
    pub fn of(work: impl FnOnce() -> Result<String, String>) -> Self {
        let started = Instant::now();
        let (code, output) = work().map_or_else(|output| (1, output), |output| (0, output));
        Self { exit: Exit::Code(code), output, elapsed: started.elapsed() }
    }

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
            Exit::TooMuchMemory(limit) => {
                format!("{output}\n[stopped at the memory limit of {limit} MB: sandbox.memory_mb]")
            }
            Exit::TooManyProcesses(limit) => {
                format!("{output}\n[stopped at the limit of {limit} processes: sandbox.processes]")
            }
            Exit::TooMuchOutput(limit) => {
                format!("{output}\n[stopped at the output limit of {limit} MB: sandbox.output_mb]")
            }
            Exit::Cancelled => format!("{output}\n[interrupted]"),
        }
        .trim_start_matches('\n')
        .to_owned()
    }
}

impl Sandbox {
    pub fn new(settings: &Settings, workspace: &Path, state_folder: &Path) -> Result<Self> {
        let config = &settings.config.sandbox;
        let passed =
            config.env.iter().filter_map(|name| Some((name.clone(), settings.environment.get(name)?))).collect();
        Ok(Self { passed, logins: settings.agent_logins(), ..Self::of(config.clone(), workspace, state_folder)? })
    }

    /// Trying bubblewrap takes as long as opening the workspace, so the two can overlap.
    pub fn probe_meanwhile(config: &SandboxConfig, workspace: &Path) {
        if let (BackendChoice::Auto, Ok(workspace)) = (config.backend, workspace.canonicalize()) {
            let config = config.clone();
            let _ = std::thread::Builder::new().spawn(move || Backend::choose(&config, &workspace));
        }
    }

    /// It passes on none of the user's variables.
    pub fn of(config: SandboxConfig, workspace: &Path, state_folder: &Path) -> Result<Self> {
        config.validate()?;
        let backend = Backend::choose(&config, workspace);
        backend.iter().try_for_each(|backend| backend.check_services(&config))?;
        let scratch = Scratch::new().cannot("create a temporary folder")?;
        let environment = policy::prepare_environment(scratch.path()).cannot("prepare the commands' home folder")?;
        Ok(Self {
            backend,
            is_waived: AtomicBool::new(false),
            config,
            workspace: workspace.to_owned(),
            is_workspace_writable: true,
            state_folder: state_folder.to_owned(),
            logins: Vec::new(),
            pinned: Vec::new(),
            scratch,
            furnished: OnceLock::new(),
            caches: Caches::of(workspace),
            environment,
            passed: Vec::new(),
            told: Default::default(),
        })
    }

    /// The same, with a home folder of its own.
    fn sibling(&self, backend: Backend) -> Result<Self> {
        let scratch = Scratch::new().cannot("create a temporary folder")?;
        Ok(Self {
            backend: Ok(backend),
            is_waived: false.into(),
            config: self.config.clone(),
            workspace: self.workspace.clone(),
            is_workspace_writable: self.is_workspace_writable,
            state_folder: self.state_folder.clone(),
            logins: self.logins.clone(),
            pinned: self.pinned.clone(),
            environment: policy::prepare_environment(scratch.path()).cannot("prepare a private home folder")?,
            scratch,
            furnished: OnceLock::new(),
            caches: self.caches.clone(),
            passed: self.passed.clone(),
            told: Default::default(),
        })
    }

    fn backend(&self) -> Result<&Backend> {
        if self.is_waived.load(Ordering::Relaxed) {
            Ok(&Backend::None)
        } else {
            self.backend.as_ref().map_err(Error::clone)
        }
    }

    /// Why no command can run, if there is no back end.
    pub fn obstacle(&self) -> Option<Error> {
        self.backend().err()
    }

    /// Runs later commands unconfined. Only for when the user has agreed.
    pub fn do_without(&self) {
        self.is_waived.store(true, Ordering::Relaxed);
    }

    /// For a private copy of `project`.
    pub fn share_caches_with(&mut self, project: &Path) {
        self.caches = Caches::of(project);
    }

    /// A temporary folder that commands can write to.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Whether a command can leave no mark but in the workspace and the scratch folder.
    pub fn is_sealed(&self) -> bool {
        let SandboxConfig { network, connect, write, .. } = &self.config;
        let confines =
            !matches!(self.backend(), Err(_) | Ok(Backend::None | Backend::Wrapper(_) | Backend::SandboxExec(_)));
        confines && !network && connect.is_empty() && write.is_empty()
    }

    pub fn overlays_files(&self) -> bool {
        #[cfg(target_os = "linux")]
        return matches!(self.backend(), Ok(Backend::Bubblewrap(_)));
        #[cfg(not(target_os = "linux"))]
        false
    }

    pub fn also_read(&mut self, path: PathBuf) {
        self.config.read.push(path);
    }

    pub fn name(&self) -> String {
        self.backend().unwrap_or(&Backend::None).name().to_owned()
    }

    /// One line for each guarantee that this back end lacks.
    pub fn weaknesses(&self) -> Vec<&'static str> {
        self.backend().unwrap_or(&Backend::None).weaknesses()
    }

    /// Why bubblewrap is not the back end, where it would have been, and how to mend that.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.backend().ok()?.fallback_reason()
    }

    pub fn run(&self, job: &Job, cancel: &CancellationToken) -> Result<Outcome> {
        if let Some(stand_in) = job.stand_in {
            return stand_in(job);
        }
        policy::forget_bytecode(self.scratch.path(), &self.workspace);
        let mut limits = Limits::new(&self.config, job.is_check);
        limits.time = limits.time.min(job.time_limit.unwrap_or(Duration::MAX));
        let (launch, _folder) = self.launch(job, &limits)?;
        let capture = if job.reports.is_some() { Capture::roomy() } else { Capture::default() };
        process::supervise(&launch, &self.workspace, &limits, capture, cancel).cannot("start a command")
    }

    fn furnish(&self) -> Result<()> {
        let furnish = || policy::furnish_home(self.scratch.path()).cannot("prepare the commands' home folder");
        self.furnished.get_or_init(furnish).clone()
    }

    /// The folder must stay until the command has ended.
    fn launch(&self, job: &Job, limits: &Limits) -> Result<(Launch, Option<Scratch>)> {
        self.furnish()?;
        let (mounts, rest) = self.divide(&job.shields)?;
        #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
        let (mut launch, folder) = match self.backend()? {
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap(program) => {
                bubblewrap::launch(program, self, job, &mounts).cannot("start a command")?
            }
            #[cfg(target_os = "linux")]
            Backend::Landlock { .. } => (landlock::launch(self, job), None),
            Backend::Container(container) => (container.launch(self, job, &mounts, limits), None),
            Backend::SandboxExec(program) => {
                (seatbelt::launch(program, self, job, &mounts).cannot("start a command")?, None)
            }
            Backend::Wrapper(program) => (wrapper::launch(program, self, job), None),
            Backend::None => (Launch::of_shell(Vec::new(), job.script, self.variables(job)), None),
        };
        #[cfg(target_os = "linux")]
        if self.has_monitor() && (job.tracing.is_some() || !rest.is_empty() || !self.pinned.is_empty()) {
            let (root, tracing) = (self.workspace.clone().into(), job.tracing.clone());
            let Shields { read_only, hidden, .. } = rest;
            let pinned = self.pinned.iter().map(Into::into).collect();
            launch.monitor = Some(monitor::Orders { root, read_only, hidden, pinned, tracing });
        }
        #[cfg(not(target_os = "linux"))]
        drop(rest);
        Ok((launch, folder))
    }
}

/// Does the work of one of the sandbox's own processes, if this program was started as one.
pub fn run_as_sandbox_process() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let status = match arguments.next()?.to_str()? {
        keeper::ARGUMENT => keeper::main(),
        #[cfg(target_os = "linux")]
        relay::ARGUMENT => relay::main(arguments),
        _ => return None,
    };
    let status = status.unwrap_or_else(|cause| {
        eprintln!("the sandbox cannot start the command: {cause}");
        CANNOT_EXECUTE
    });
    Some(ExitCode::from(status as u8))
}
