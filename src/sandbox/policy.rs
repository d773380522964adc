//! What a command may see: its paths and its environment.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Job, Sandbox, pins, registries};
use crate::config::Service;

const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix",
    "/snap",
    "/sys",
    "/run/systemd/resolve",
];

/// Matters when Loopwright runs as root.
const SYSTEM_SECRETS: [&str; 7] =
    ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private", "/etc/sudoers.d"];

/// Below the home folder, and readable.
const TOOLCHAINS: [&str; 22] = [
    ".cargo/bin",
    ".cargo/config.toml",
    ".rustup",
    ".pyenv",
    ".rbenv",
    ".nvm",
    ".volta",
    ".asdf",
    ".sdkman",
    ".nodenv",
    ".goenv",
    ".jenv",
    ".fnm",
    ".local/share/fnm",
    ".rvm",
    ".bun",
    ".local/bin",
    ".local/lib",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/pipx",
    ".local/share/mise",
];

/// Below the home folder. Writable only along with the network, since only downloads fill them.
const PACKAGE_CACHES: [&str; 4] = [".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository"];

/// Variables that move a toolchain, with its usual place below the home folder.
const TOOL_HOMES: [(&str, &str); 10] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("NODENV_ROOT", ".nodenv"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("SDKMAN_DIR", ".sdkman"),
];

const INHERITED: [&str; 19] = [
    "PATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "USER",
    "LOGNAME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "JAVA_HOME",
    "GOROOT",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
];

/// Nothing may wait for a terminal, an editor or a pager. `NO_COLOR` would fail the tests of a project that heeds it.
pub(super) const UNATTENDED: [(&str, &str); 9] = [
    ("CI", "true"),
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

const BYTECODE_FOLDER: &str = "bytecode";

impl Sandbox {
    pub(super) fn readable(&self, job: &Job) -> Vec<PathBuf> {
        let tools = TOOLCHAINS.iter().chain(&PACKAGE_CACHES).filter_map(|place| in_home(place));
        let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT"]
            .into_iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from);
        let search_path: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let libraries = search_path
            .iter()
            .filter(|folder| folder.ends_with("bin"))
            .flat_map(|bin| ["lib", "libexec", "pyvenv.cfg"].map(|name| bin.with_file_name(name)));
        let home = dirs::home_dir().unwrap_or_default();
        let discovered = tools
            .chain(prefixes)
            .chain(search_path.iter().cloned())
            .chain(libraries)
            // A command or a clone could have put a link there, as at `.venv/lib`.
            .filter(|path| !home.starts_with(path) && !path.starts_with(&self.workspace))
            .chain(pins::files(&self.workspace))
            .chain(self.readable_outside(job))
            .chain((!self.is_workspace_writable).then(|| self.workspace.clone()));
        outermost(SYSTEM.iter().map(PathBuf::from).chain(discovered).chain(self.config.read.iter().cloned()))
    }

    pub(super) fn writable(&self, job: &Job) -> Vec<PathBuf> {
        if let Some(cargo) = in_home(".cargo").filter(|_| self.has_network(job)) {
            // A first download could not make them from inside.
            let _ = ["registry", "git"].map(|cache| std::fs::create_dir(cargo.join(cache)));
        }
        let caches = PACKAGE_CACHES.iter().filter(|_| self.has_network(job)).filter_map(|place| in_home(place));
        outermost(
            [self.scratch.path().to_owned()]
                .into_iter()
                .chain(self.is_workspace_writable.then(|| self.workspace.clone()))
                .chain(caches)
                .chain(self.caches.folder(self.has_network(job)).map(Path::to_owned))
                .chain(self.config.write.iter().cloned()),
        )
    }

    /// Paths that stay out of reach even inside a readable folder.
    pub(super) fn forbidden(&self) -> Vec<PathBuf> {
        outermost(
            SYSTEM_SECRETS.iter().map(PathBuf::from).chain([self.state_folder.clone()]).chain(self.logins.clone()),
        )
    }

    pub(super) fn has_network(&self, job: &Job) -> bool {
        self.config.network || job.network
    }

    pub(super) fn sockets(&self) -> impl Iterator<Item = &Path> {
        self.config.connect.iter().filter_map(Service::socket)
    }

    /// The variables that hold on any machine, and so in a container too. A later one wins.
    pub(super) fn granted_variables(&self, job: &Job) -> Vec<(String, String)> {
        let registries = if self.has_network(job) { registries::variables() } else { Vec::new() };
        [registries, self.passed.clone(), job.env.clone()].concat()
    }

    pub(super) fn variables(&self, job: &Job) -> Vec<(OsString, OsString)> {
        let granted = self.granted_variables(job).into_iter().map(|(name, value)| (name, value.into()));
        let is_kept = |variable: &str| match variable {
            "GOMODCACHE" => in_home("go/pkg/mod").is_some(),
            "MAVEN_OPTS" => in_home(".m2/repository").is_some(),
            _ => false,
        };
        let caches = self.caches.variables(self.has_network(job), is_kept);
        let target = ("CARGO_TARGET_DIR".to_owned(), self.scratch.path().join("target").into());
        let own = self.environment.iter().cloned().chain(job.shields.outside.has_cargo_workspace.then_some(target));
        own.chain(caches).chain(granted).map(|(name, value)| (name.into(), value)).collect()
    }
}

fn in_home(place: &str) -> Option<PathBuf> {
    let moved = TOOL_HOMES.iter().find_map(|(variable, usual)| {
        let rest = Path::new(place).strip_prefix(usual).ok()?;
        Some(PathBuf::from(std::env::var_os(variable)?).components().chain(rest.components()).collect())
    });
    moved.or_else(|| Some(dirs::home_dir()?.join(place))).filter(|path| path.exists())
}

/// The existing paths that lie in no other.
pub(super) fn outermost(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.is_absolute() && path.exists()).collect();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// Links the private home folder to the user's toolchains.
pub(super) fn furnish_home(scratch: &Path) -> io::Result<()> {
    let home = scratch.join("home");
    for (place, real) in
        TOOLCHAINS.iter().chain(&PACKAGE_CACHES).filter_map(|place| Some((home.join(place), in_home(place)?)))
    {
        place.parent().map(std::fs::create_dir_all).transpose()?;
        std::os::unix::fs::symlink(real, place)?;
    }
    pins::copy_to(&home)
}

/// Makes the private home and temporary folders, and the variables that go with them.
pub(super) fn prepare_environment(scratch: &Path) -> io::Result<Vec<(String, OsString)>> {
    let (home, temporary) = (scratch.join("home"), scratch.join("tmp"));
    std::fs::create_dir(&home)?;
    std::fs::create_dir(&temporary)?;
    let private = [("HOME", home), ("TMPDIR", temporary), ("PYTHONPYCACHEPREFIX", scratch.join(BYTECODE_FOLDER))];
    // Cargo rebuilds everything when its home moves.
    let tool_homes = TOOL_HOMES.iter().filter_map(|(variable, usual)| Some((*variable, in_home(usual)?)));
    let paths = private.into_iter().chain(tool_homes).map(|(name, path)| (name, path.into_os_string()));
    let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let variables = paths.chain(inherited).chain(UNATTENDED.map(|(name, value)| (name, value.into())));
    Ok(variables.map(|(name, value)| (name.to_owned(), value)).chain(pins::variables()).collect())
}

/// Python trusts bytecode whose source has the same size and second, so the workspace's is never reused.
pub(super) fn forget_bytecode(scratch: &Path, workspace: &Path) {
    let cached = scratch.join(BYTECODE_FOLDER).join(workspace.strip_prefix("/").unwrap_or(workspace));
    // A command could have put a link in the way.
    if cached.ancestors().take_while(|above| *above != scratch).all(|above| !above.is_symlink()) {
        let _ = std::fs::remove_dir_all(cached);
    }
}
