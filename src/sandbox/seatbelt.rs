//! macOS's own sandbox, through `sandbox-exec`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::backend::find_program;
use super::keeper::Launch;
use super::shields::Mounts;
use super::{Job, Sandbox};

const BASE: &str = include_str!("seatbelt.sb");
/// With names and certificates, which system services resolve and judge.
const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.networkd" "com.apple.trustd.agent" "com.apple.dnssd.service"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// In each, `PATH` stands for a parameter.
const READ: &str = "(allow file-read* (subpath PATH))";
const WRITE: &str = "(allow file-read* file-write* (subpath PATH))
(allow network-bind network-inbound (local unix-socket (subpath PATH)))
(allow network-outbound (remote unix-socket (subpath PATH)))";
const CONNECT: &str = "(allow network-outbound (remote unix-socket (literal PATH)))";
/// A name stays visible, since a path to an opened folder within is resolved step by step.
const HIDE: &str = "(deny file-read-data file-write* file-link file-clone (subpath PATH))";
/// A rule for one operation outweighs any for its whole family, so what `HIDE` names must be named again.
const REOPEN: &str = "(allow file-read-data file-link file-clone (subpath PATH))";
const PROTECT: &str = "(deny file-write* file-link (subpath PATH))";
/// Rules go by path, so moving a folder would take what it holds from under its rule.
const PIN: &str = "(deny file-write-unlink (literal PATH))";

/// Paths travel as parameters, so that no name can be read as part of the profile.
pub fn launch(program: &Path, sandbox: &Sandbox, job: &Job, shields: &Mounts) -> io::Result<Launch> {
    let mut profile =
        BASE.to_owned() + &if sandbox.has_network(job) { NETWORK.to_owned() } else { closed_ports(sandbox)? };
    let (readable, writable, forbidden) =
        (real(sandbox.readable(job)), real(sandbox.writable(job)), real(sandbox.forbidden()));
    let within = |paths: &[PathBuf], folders: &[PathBuf]| -> Vec<PathBuf> {
        let is_within = |path: &&PathBuf| folders.iter().any(|folder| path.starts_with(folder) && *path != folder);
        paths.iter().filter(is_within).cloned().collect()
    };
    let (read_only, hidden) = (real(shields.read_only()), real(&shields.hidden));
    let shielded = read_only.iter().chain(&hidden).chain(&forbidden);
    let above: BTreeSet<_> = shielded.flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
    let is_movable = |folder: &PathBuf| writable.iter().any(|top| folder.starts_with(top));
    let rules = [
        (READ, readable.clone()),
        (WRITE, writable.clone()),
        (CONNECT, real(sandbox.sockets())),
        (HIDE, forbidden.clone()),
        (REOPEN, within(&[readable, writable.clone()].concat(), &forbidden)),
        (WRITE, within(&writable, &forbidden)),
        (PROTECT, read_only),
        (HIDE, hidden),
        (PIN, above.into_iter().filter(is_movable).collect()),
    ];
    let mut argv = vec![OsString::from(program)];
    for (rule, path) in rules.iter().flat_map(|(rule, paths)| paths.iter().map(move |path| (rule, path))) {
        let name = format!("P{}", argv.len());
        profile += &(rule.replace("PATH", &format!("(param \"{name}\")")) + "\n");
        argv.push([format!("-D{name}=").as_ref(), path.as_os_str()].into_iter().collect());
    }
    argv.extend(["-p".into(), profile.into()]);
    Ok(Launch::of_shell(argv, job.script, sandbox.variables(job)))
}

/// The kernel matches paths with their links resolved, and `/tmp`, `/var` and `/etc` are links.
fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// A profile cannot tell a command's own servers from the user's, so those that listen already are named.
fn closed_ports(sandbox: &Sandbox) -> io::Result<String> {
    let netstat = find_program("netstat", &sandbox.workspace).unwrap_or("/usr/sbin/netstat".into());
    let listing = Command::new(netstat).args(["-an", "-p", "tcp"]).output()?;
    if !listing.status.success() {
        return Err(io::Error::other("netstat cannot list this machine's services"));
    }
    let listing = String::from_utf8_lossy(&listing.stdout);
    let listening = crate::text::pattern!(r"(?m)^tcp\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\S+\s+LISTEN");
    let mut ports: BTreeSet<u16> = listening.captures_iter(&listing).filter_map(|it| it[1].parse().ok()).collect();
    for (_, port) in sandbox.config.connect.iter().filter_map(|service| service.host_and_port()) {
        ports.remove(&port);
    }
    Ok(ports.iter().map(|port| format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n")).collect())
}
