//! The bubblewrap back end: new namespaces in which only the allowed paths exist.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use super::keeper::{self, Launch};
use super::shields::Mounts;
use super::{Job, SHELL, Sandbox, relay};
use crate::scratch::Scratch;

const ISOLATION: [&str; 9] =
    ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"];

/// Kernel settings that deny user namespaces: the value at which each does, and the remedy.
const RESTRICTIONS: [(&str, &str, &str); 3] = [
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor denies it user namespaces, as on Ubuntu 24.04. To allow them for bubblewrap alone, run \
         `sudo apt install apparmor-profiles && sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict \
         /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "User namespaces are turned off; `sudo sysctl kernel.unprivileged_userns_clone=1` turns them on",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "User namespaces are turned off; `sudo sysctl user.max_user_namespaces=15000` turns them on",
    ),
];
const UNKNOWN_RESTRICTION: &str = "It needs user namespaces, which a container's profile or AppArmor may deny";

/// The error says why bubblewrap does not work here, and how to mend that.
pub fn probe(workspace: &Path) -> Result<PathBuf, String> {
    let program = super::backend::find_program("bwrap", workspace)
        .ok_or("bubblewrap (bwrap) is not installed; install the package bubblewrap")?;
    static KNOWN_TO_WORK: parking_lot::Mutex<Option<PathBuf>> = parking_lot::Mutex::new(None);
    let mut known = KNOWN_TO_WORK.lock();
    if known.as_ref() == Some(&program) {
        return Ok(program);
    }
    let probe = Command::new(&program)
        .args(["--ro-bind", "/", "/"])
        .args(ISOLATION)
        .args([SHELL, "-c", ":"])
        .stdin(Stdio::null())
        .output();
    match probe {
        Ok(output) if output.status.success() => Ok(known.insert(program).clone()),
        Ok(output) => {
            let cause = crate::text::title(&String::from_utf8_lossy(&output.stderr), 200);
            Err(format!("bubblewrap fails with \"{cause}\". {}", remedy(Path::new("/proc/sys"))))
        }
        Err(cause) => Err(format!("cannot start {}: {cause}", program.display())),
    }
}

fn remedy(settings: &Path) -> &'static str {
    let applies = |(name, value, _): &&(&str, &str, &str)| {
        fs::read_to_string(settings.join(name)).is_ok_and(|set| set.trim() == *value)
    };
    RESTRICTIONS.iter().find(applies).map_or(UNKNOWN_RESTRICTION, |(.., remedy)| remedy)
}

/// The folder must stay until the command has ended.
pub fn launch(program: &Path, sandbox: &Sandbox, job: &Job, mounts: &Mounts) -> io::Result<(Launch, Option<Scratch>)> {
    let mut bwrap = Command::new(program);
    bwrap.args(ISOLATION).args(["--tmpfs", "/tmp"]).arg("--chdir").arg(&sandbox.workspace);
    mount(&mut bwrap, sandbox, job, mounts);
    let (mut bridges, mut folder) = (Vec::new(), None);
    if sandbox.has_network(job) {
        bwrap.args(["--share-net", "--"]);
    } else if sandbox.config.connect.iter().any(|service| service.host_and_port().is_some()) {
        let private = folder.insert(Scratch::new()?).path();
        let hosts;
        (bridges, hosts) = relay::bridges(&sandbox.config.connect, private);
        fs::write(private.join("hosts"), hosts)?;
        let relay = private.join("relay");
        fs::write(&relay, "")?;
        bwrap.arg("--ro-bind").args([private, private]);
        bwrap.arg("--ro-bind").arg(private.join("hosts")).arg("/etc/hosts");
        bwrap.arg("--ro-bind").arg(relay_program(private)?).arg(&relay);
        bwrap.arg("--").arg(relay).arg(relay::ARGUMENT).arg(serde_json::to_string(&bridges)?);
    } else {
        bwrap.arg("--");
    }
    let argv = [bwrap.get_program()].into_iter().chain(bwrap.get_args()).map(OsString::from).collect();
    Ok((Launch { bridges, ..Launch::of_shell(argv, job.script, sandbox.variables(job)) }, folder))
}

/// This program's file, or a copy if an upgrade has removed that.
fn relay_program(folder: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(keeper::own_program()?).or_else(|_| {
        let copy = folder.join("copy");
        fs::copy(keeper::own_program()?, &copy).map(|_| copy)
    })
}

fn mount(bwrap: &mut Command, sandbox: &Sandbox, job: &Job, mounts: &Mounts) {
    let (readable, writable, forbidden) = (sandbox.readable(job), sandbox.writable(job), sandbox.forbidden());
    let is_mounted = |path: &&PathBuf| readable.iter().chain(&writable).any(|folder| path.starts_with(folder));
    let covered: Vec<&PathBuf> = forbidden.iter().filter(is_mounted).collect();
    let is_covered = |path: &Path| covered.iter().any(|folder| path.starts_with(folder) && path != *folder);
    let cover = |bwrap: &mut Command, path: &Path| {
        bwrap.args(if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] }).arg(path);
    };
    let bind = |bwrap: &mut Command, over_a_cover: bool| {
        for (option, paths) in [("--ro-bind", &readable), ("--bind", &writable)] {
            for path in paths.iter().filter(|path| is_covered(path) == over_a_cover) {
                bwrap.arg(option).args([path, path]);
            }
        }
    };
    bind(bwrap, false);
    covered.iter().for_each(|path| cover(bwrap, path));
    // A private copy of a workspace may lie inside the state folder.
    bind(bwrap, true);
    // A link grants nothing, but without it the way to a dependency is broken.
    let is_apart = |link: &Path| {
        let mut mounted =
            readable.iter().chain(&writable).map(PathBuf::as_path).chain(["/proc", "/dev"].map(Path::new));
        !mounted.any(|path| link.starts_with(path) || path.starts_with(link))
    };
    let links: BTreeSet<_> = job.shields.outside.links.iter().collect();
    for (link, text) in links.into_iter().filter(|(link, _)| is_apart(link)) {
        bwrap.arg("--symlink").args([text, link]);
    }
    for path in mounts.read_only().chain(sandbox.sockets()) {
        bwrap.arg("--ro-bind-try").args([path, path]);
    }
    for (file, stand_in) in &job.overlay {
        bwrap.arg("--bind").args([stand_in, file]);
    }
    mounts.hidden.iter().filter(is_mounted).for_each(|path| cover(bwrap, path));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_fits_the_restriction_that_is_in_force() {
        let settings = tempfile::tempdir().unwrap();
        fs::create_dir(settings.path().join("kernel")).unwrap();
        for (value, names_profile) in [("0\n", false), ("1\n", true)] {
            fs::write(settings.path().join("kernel/apparmor_restrict_unprivileged_userns"), value).unwrap();
            assert_eq!(remedy(settings.path()).contains("bwrap-userns-restrict"), names_profile);
        }
    }
}
