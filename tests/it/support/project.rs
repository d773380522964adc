//! One test's world: its folders, its model, and the binary run inside them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::confinement::{self, Backend, NOBODY, User};
use super::endpoint::Endpoint;
use super::outcome::{Outcome, Running};
use super::terminal::Terminal;

const BINARY: &str = env!("CARGO_BIN_EXE_loopwright");
const TOOL_HOMES: [(&str, &str); 3] = [("PYENV_ROOT", ".pyenv"), ("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Profile {
    Small,
    Large,
}

pub struct Project {
    pub model: Endpoint,
    pub profile: Profile,
    pub backend: Backend,
    /// Unlike the program's default, a model's question waits, which is how many tests pause a run.
    pub assumes: bool,
    /// Whether its settings apply without `loopwright trust`.
    is_trusted: bool,
    user: User,
    root: TempDir,
}

/// Runs the test on a fresh project in each profile.
pub fn each_profile(test: impl Fn(&Project)) {
    for profile in [Profile::Small, Profile::Large] {
        test(&Project::with_profile(profile));
    }
}

impl Project {
    pub fn new() -> Self {
        Self::with_profile(Profile::Small)
    }

    pub fn untrusted() -> Self {
        Self { is_trusted: false, ..Self::new() }
    }

    pub fn large() -> Self {
        Self::with_profile(Profile::Large)
    }

    pub fn with_profile(profile: Profile) -> Self {
        let root = TempDir::new_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let project = Self {
            model: Endpoint::start(),
            profile,
            backend: Backend::Auto,
            assumes: false,
            is_trusted: true,
            user: User::Current,
            root,
        };
        for folder in ["project", "home", "elsewhere"] {
            fs::create_dir(project.beside(folder)).unwrap();
        }
        project
    }

    pub(super) fn confined(backend: Backend, user: User) -> Self {
        let project = Self { backend, user, ..Self::new() };
        if user == User::Nobody {
            confinement::share_binary(Path::new(BINARY), &project.binary());
        }
        project
    }

    fn binary(&self) -> PathBuf {
        if self.user == User::Nobody { self.beside("loopwright") } else { BINARY.into() }
    }

    /// Makes what the test has written the user's own. It comes before each start of a program.
    pub(super) fn hand_over(&self) {
        if self.user == User::Nobody {
            confinement::hand_over(self.root.path(), &self.binary());
        }
    }

    pub fn workspace(&self) -> PathBuf {
        self.beside("project")
    }

    /// A path next to the workspace, where `home`, `state` and the empty folder `elsewhere` are.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.workspace().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self.hand_over();
        self
    }

    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        assert!(self.path(name).is_file(), "there is no {name} among {:?}", self.files());
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Every path in the workspace, with its mode and its content or link target.
    pub fn tree(&self) -> BTreeMap<String, String> {
        let mut tree = BTreeMap::new();
        let mut folders = vec![self.workspace()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                let content = if metadata.is_dir() {
                    folders.push(path.clone());
                    String::new()
                } else if metadata.is_symlink() {
                    fs::read_link(&path).unwrap().display().to_string()
                } else {
                    fs::read(&path).unwrap().escape_ascii().to_string()
                };
                let name = path.strip_prefix(self.workspace()).unwrap().display().to_string();
                tree.insert(name, format!("{:o} {content}", metadata.permissions().mode()));
            }
        }
        tree
    }

    /// The part of [`Self::tree`] at or below `folder`.
    pub fn tree_of(&self, folder: &str) -> BTreeMap<String, String> {
        self.tree().into_iter().filter(|(path, _)| Path::new(path).starts_with(folder)).collect()
    }

    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        super::wait_for(name, || self.path(name).exists().then_some(()));
    }

    /// Puts a shell script first on the `PATH`.
    pub fn install(&self, name: &str, script: &str) -> &Self {
        let path = format!("../tools/{name}");
        self.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// The sorted paths of the workspace's files, links and folders.
    pub fn files(&self) -> Vec<String> {
        self.tree().into_keys().collect()
    }

    /// Saves a checklist outside the workspace, and returns its path.
    pub fn checklist(&self, tasks: &[Value]) -> String {
        let path = self.beside("checklist.json");
        fs::write(&path, super::plan(tasks).to_string()).unwrap();
        path.display().to_string()
    }

    /// Any program, started in the workspace as the project's user with a cleared environment.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.workspace()).env_clear().env("HOME", self.beside("home"));
        if self.user == User::Nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&search_path).filter(|folder| self.user.can_reach(folder));
        command.env("PATH", std::env::join_paths([self.beside("tools")].into_iter().chain(folders)).unwrap());
        for (variable, usual) in TOOL_HOMES {
            let real =
                std::env::var_os(variable).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(usual)));
            command.envs(real.filter(|path| self.user.can_reach(path)).map(|path| (variable, path)));
        }
        command
    }

    /// The binary with these arguments, and for a daemon no page.
    pub fn bare_command(&self, args: &[&str]) -> Command {
        let mut command = self.program(self.binary());
        match args {
            // Daemons of different tests must not compete for a port. `Web::start` turns the page on.
            ["daemon", rest @ ..] if !rest.iter().any(|arg| arg.starts_with("--print-service")) => {
                command.args(["daemon", "--set", "web.port=0", "--set", "web.enabled=false"]).args(rest)
            }
            _ => command.args(args),
        };
        command.env("LOOPWRIGHT_HOME", self.beside("state"));
        command.env("LOOPWRIGHT_PROBE", "");
        command.envs(self.is_trusted.then_some(("LOOPWRIGHT_TRUST", "1")));
        // Whatever a test leaves unset, the last resort is the scripted model and never a real one.
        command.env("OPENAI_BASE_URL", self.model.url_under("openai")).env("OPENAI_API_KEY", "key-from-openai");
        command
    }

    /// Like [`Self::bare_command`], with this project's workspace, model, profile and sandbox named.
    pub fn command(&self, args: &[&str]) -> Command {
        let (own, passed_on) = args.split_at(args.iter().position(|&arg| arg == "--").unwrap_or(args.len()));
        let mut command = self.bare_command(own);
        command.arg("--workspace").arg(self.workspace());
        if self.backend != Backend::Auto {
            command.arg("--set").arg(format!("sandbox.backend={:?}", self.backend).to_lowercase());
        }
        if self.profile == Profile::Large && !self.assumes {
            command.args(["--set", "questions.assume=false"]);
        }
        command.arg("--set").arg(format!("model.profile={:?}", self.profile).to_lowercase()).args(passed_on);
        command.env("LLM_BASE_URL", self.model.url()).env("LLM_MODEL_ID", "scripted");
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        self.spawn_reading(command, Stdio::null())
    }

    /// Like [`Self::cli`], with `input` on standard input.
    pub fn piped(&self, args: &[&str], input: &str) -> Outcome {
        fs::write(self.beside("input"), input).unwrap();
        self.spawn_reading(&mut self.command(args), File::open(self.beside("input")).unwrap().into()).wait()
    }

    fn spawn_reading(&self, command: &mut Command, input: Stdio) -> Running {
        let log = || tempfile::NamedTempFile::new_in(self.root.path()).unwrap();
        let (stdout, stderr) = (log(), log());
        let writer = |log: &tempfile::NamedTempFile| File::try_clone(log.as_file()).unwrap();
        command.stdin(input).stdout(writer(&stdout)).stderr(writer(&stderr));
        self.hand_over();
        Running::start(command, stdout, stderr)
    }

    pub fn finish(&self, command: &mut Command) -> Outcome {
        self.spawn(command).wait()
    }

    pub fn cli(&self, args: &[&str]) -> Outcome {
        self.finish(&mut self.command(args))
    }

    pub fn terminal(&self, args: &[&str]) -> Terminal {
        self.hand_over();
        Terminal::start(self.command(args))
    }

    /// `run OBJECTIVE --yes --json`, then `more`.
    pub fn run(&self, objective: &str, more: &[&str]) -> Outcome {
        self.cli(&[&["run", objective, "--yes", "--json"], more].concat())
    }

    /// `run --checklist FILE --yes --json`, then `more`.
    pub fn run_tasks(&self, tasks: &[Value], more: &[&str]) -> Outcome {
        self.start_tasks(tasks, more).wait()
    }

    pub fn start_tasks(&self, tasks: &[Value], more: &[&str]) -> Running {
        let checklist = self.checklist(tasks);
        self.spawn(&mut self.command(&[&["run", "--checklist", &checklist, "--yes", "--json"], more].concat()))
    }

    /// The latest run, as `show --json` gives it.
    #[track_caller]
    pub fn show(&self) -> Value {
        self.cli(&["show", "--json"]).exits(0).json()
    }

    #[track_caller]
    pub fn task_statuses(&self) -> Vec<String> {
        self.show()["tasks"].as_array().unwrap().iter().map(|task| task["status"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn wait_for_statuses(&self, statuses: &[&str]) {
        super::wait_for("the tasks' statuses", || (self.task_statuses() == statuses).then_some(()));
    }

    /// Waits for the first open question.
    #[track_caller]
    pub fn question(&self) -> Value {
        super::wait_for("a question", || self.cli(&["questions", "--json"]).exits(0).json().get(0).cloned())
    }

    /// Answers the one open question.
    #[track_caller]
    pub fn answer(&self, text: &str) {
        let questions = self.cli(&["questions", "--json"]).exits(0).json();
        assert_eq!(questions.as_array().unwrap().len(), 1, "expected one open question");
        self.cli(&["answer", questions[0]["id"].to_string().trim_matches('"'), text]).exits(0);
    }
}
