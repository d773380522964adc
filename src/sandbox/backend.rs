//! Choosing a back end, and what each one guarantees.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::container::Container;
#[cfg(target_os = "linux")]
use super::{bubblewrap, landlock, relay, seccomp};
use crate::config::{BackendChoice, SandboxConfig};
use crate::error::{Error, Result};

/// A path is that of the program which confines commands.
#[derive(Debug, Clone)]
pub enum Backend {
    #[cfg(target_os = "linux")]
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock {
        /// Why bubblewrap was passed over.
        fallback_reason: Option<String>,
    },
    Container(Container),
    SandboxExec(PathBuf),
    Wrapper(PathBuf),
    None,
}

pub fn unavailable(why: impl std::fmt::Display) -> Error {
    let remedy = if cfg!(target_os = "linux") { "install bubblewrap, name" } else { "name" };
    Error::usage(format!("there is no sandbox to run commands in: {why}"))
        .hint(format!("{remedy} another sandbox.backend, or accept the risk with --set sandbox.backend=none"))
}

impl Backend {
    pub fn choose(config: &SandboxConfig, workspace: &Path) -> Result<Self> {
        let installed = |name: &str| {
            find_program(name, workspace)
                .ok_or_else(|| unavailable(format_args!("{name} is not installed outside the workspace")))
        };
        let container = |name| Container::probe(name, installed(name)?, workspace, config).map(Self::Container);
        match config.backend {
            BackendChoice::None => Ok(Self::None),
            BackendChoice::Docker => container("docker"),
            BackendChoice::Podman => container("podman"),
            BackendChoice::SandboxExec => installed("sandbox-exec").map(Self::SandboxExec),
            BackendChoice::Wrapper => installed(config.wrapper.first().map_or("", String::as_str)).map(Self::Wrapper),
            #[cfg(target_os = "linux")]
            BackendChoice::Landlock if landlock::is_available() => Ok(Self::Landlock { fallback_reason: None }),
            BackendChoice::Landlock => Err(unavailable("Landlock needs Linux 6.2 or later, on a 64-bit processor")),
            #[cfg(target_os = "linux")]
            BackendChoice::Auto | BackendChoice::Bubblewrap => match bubblewrap::probe(workspace) {
                Ok(program) => Ok(Self::Bubblewrap(program)),
                Err(why) if config.backend == BackendChoice::Auto && landlock::is_available() => {
                    Ok(Self::Landlock { fallback_reason: Some(why) })
                }
                Err(why) => Err(unavailable(why)),
            },
            #[cfg(not(target_os = "linux"))]
            BackendChoice::Auto => installed("/usr/bin/sandbox-exec").map(Self::SandboxExec),
            #[cfg(not(target_os = "linux"))]
            BackendChoice::Bubblewrap => Err(unavailable("bubblewrap needs Linux")),
        }
    }

    /// Refuses a service in `sandbox.connect` that this back end could not let through.
    pub fn check_services(&self, config: &SandboxConfig) -> Result<()> {
        let mut hosts = config.connect.iter().filter_map(|service| service.host_and_port()).map(|(host, _)| host);
        let is_beyond = match self {
            _ if config.network => false,
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => return relay::check(&config.connect),
            Self::Container(_) => hosts.next().is_some(),
            Self::SandboxExec(_) => hosts.any(|host| !["localhost", "127.0.0.1", "::1"].contains(&host)),
            _ => false,
        };
        if is_beyond {
            return Err(Error::usage(format!("{} cannot let through the hosts in sandbox.connect", self.name()))
                .hint("list the service's unix socket instead, or set sandbox.network"));
        }
        Ok(())
    }

    pub fn name(&self) -> &'static str {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => "bubblewrap",
            #[cfg(target_os = "linux")]
            Self::Landlock { .. } => "landlock",
            Self::Container(container) => container.name,
            Self::SandboxExec(_) => "sandbox-exec",
            Self::Wrapper(_) => "wrapper",
            Self::None => "none",
        }
    }

    pub fn weaknesses(&self) -> Vec<&'static str> {
        let mut lines = match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => Vec::new(),
            #[cfg(target_os = "linux")]
            Self::Landlock { .. } => landlock::weaknesses(),
            Self::Container(container) => return container.weaknesses(),
            Self::SandboxExec(_) => {
                vec![
                    "this profile has not been run on macOS",
                    "a service on loopback can be reached over UDP, or if it starts after the command",
                ]
            }
            Self::Wrapper(_) => vec!["files and the network are confined only as far as your wrapper confines them"],
            Self::None => vec!["commands can read, write and reach whatever you can"],
        };
        if !cfg!(target_os = "linux") {
            lines.extend(["memory and processes are not limited", "a detached process outlives its command"]);
        }
        lines
    }

    pub fn fallback_reason(&self) -> Option<&str> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock { fallback_reason } => fallback_reason.as_deref(),
            _ => None,
        }
    }

    /// Whether the keeper can look at a command's calls. That would strip a setuid program of its rights.
    pub fn has_monitor(&self) -> bool {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(program) => {
                program.metadata().is_ok_and(|file| file.permissions().mode() & 0o4000 == 0) && seccomp::is_available()
            }
            #[cfg(target_os = "linux")]
            Self::Landlock { .. } => seccomp::is_available(),
            _ => false,
        }
    }

    pub fn has_mounts(&self) -> bool {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => true,
            Self::Container(_) => true,
            // The profile for sandbox-exec shields too, but has not been run, so the other guards stay on.
            _ => false,
        }
    }
}

/// Passes over the workspace, where a command could put a program of that name: `.venv/bin` is often on `PATH`.
pub fn find_program(name: &str, workspace: &Path) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&search_path).map(|folder| folder.join(name)).find(|path| {
        path.is_absolute()
            && path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
            && path.ancestors().take(2).all(|part| part.canonicalize().is_ok_and(|real| !real.starts_with(workspace)))
    })
}
