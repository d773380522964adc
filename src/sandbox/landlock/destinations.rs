//! Where a command may connect: to the listed services, to sockets in its writable folders, and to its own servers.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, ToSocketAddrs};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, getpid};

use super::Confinement;
use crate::config::Service;
use crate::sandbox::tree;

const LISTENING: &str = "0A";

pub struct Destinations(Confinement);

pub struct Approved {
    /// A `sockaddr`.
    pub address: Vec<u8>,
    /// The socket file that the address names, held open so that no link can be swapped in.
    _file: Option<OwnedFd>,
}

impl Destinations {
    pub fn new(confinement: Confinement) -> Self {
        Self(confinement)
    }

    pub fn approve(&self, address: Vec<u8>, caller: Pid) -> io::Result<Approved> {
        let family = u16::from_ne_bytes(field(&address, 0)?);
        let port = || field(&address, 2).map(u16::from_be_bytes);
        match (i32::from(family), address.get(2..).unwrap_or_default()) {
            (libc::AF_UNSPEC | libc::AF_NETLINK, _) => {}
            (libc::AF_INET, _) => self.approve_host(field::<4>(&address, 4)?.into(), port()?)?,
            (libc::AF_INET6, _) => self.approve_host(field::<16>(&address, 8)?.into(), port()?)?,
            (libc::AF_UNIX, [0, name @ ..]) => require_own(&abstract_sockets(name))?,
            (libc::AF_UNIX, path) => {
                let file = self.open_socket(path.split(|byte| *byte == 0).next().unwrap_or_default(), caller)?;
                let address = [&family.to_ne_bytes(), through_proc(&file).as_bytes()].concat();
                return Ok(Approved { address, _file: Some(file) });
            }
            _ => return Err(Errno::AFNOSUPPORT.into()),
        }
        Ok(Approved { address, _file: None })
    }

    fn approve_host(&self, address: IpAddr, port: u16) -> io::Result<()> {
        let address = address.to_canonical();
        let services = self.0.services.iter().filter_map(Service::host_and_port).filter(|service| service.1 == port);
        let mut listed = services.filter_map(|service| service.to_socket_addrs().ok()).flatten();
        if self.0.network || listed.any(|service| service.ip() == address) {
            Ok(())
        } else if address.is_loopback() || address.is_unspecified() {
            require_own(&tcp_listeners(port))
        } else {
            Err(Errno::NETUNREACH.into())
        }
    }

    fn open_socket(&self, path: &[u8], caller: Pid) -> io::Result<OwnedFd> {
        let path = Path::new(&format!("/proc/{caller}/cwd")).join(OsStr::from_bytes(path));
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let real = fs::read_link(through_proc(&file))?;
        let mut listed = self.0.services.iter().filter_map(|service| service.socket()?.canonicalize().ok());
        let is_allowed =
            self.0.writable.iter().any(|folder| real.starts_with(folder)) || listed.any(|path| path == real);
        if is_allowed { Ok(file) } else { Err(Errno::ACCESS.into()) }
    }
}

fn through_proc(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> io::Result<[u8; N]> {
    Ok(*bytes.get(offset..).and_then(<[u8]>::first_chunk).ok_or(Errno::INVAL)?)
}

/// All of the sockets must be the command's, or it could listen beside a service to unlock that one's port.
fn require_own(inodes: &[String]) -> io::Result<()> {
    let mut unclaimed: Vec<String> = inodes.iter().map(|inode| format!("socket:[{inode}]")).collect();
    let tables = tree::descendants(getpid()).into_iter().filter_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).ok());
    for target in tables.flatten().filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()) {
        unclaimed.retain(|socket| target.as_os_str() != socket.as_str());
        if unclaimed.is_empty() {
            break;
        }
    }
    if unclaimed.is_empty() && !inodes.is_empty() { Ok(()) } else { Err(Errno::CONNREFUSED.into()) }
}

fn rows(table: &str) -> impl Iterator<Item = String> + use<> {
    let lines = File::open(table).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    lines.map_while(Result::ok).skip(1).map(|line| String::from_utf8_lossy(&line).into_owned())
}

fn column(row: &str, index: usize) -> &str {
    row.split_whitespace().nth(index).unwrap_or_default()
}

fn tcp_listeners(port: u16) -> Vec<String> {
    let ending = format!(":{port:04X}");
    // The kernel lists listeners first.
    let listeners = |table| rows(table).take_while(|row| column(row, 3) == LISTENING);
    let all = listeners("/proc/net/tcp").chain(listeners("/proc/net/tcp6"));
    all.filter(|row| column(row, 1).ends_with(&ending)).map(|row| column(&row, 9).to_owned()).collect()
}

fn abstract_sockets(name: &[u8]) -> Vec<String> {
    let ending = format!(" @{}", String::from_utf8_lossy(name).replace('\0', "@"));
    // A connection that is not yet accepted has no inode.
    let named = rows("/proc/net/unix").filter(|row| row.ends_with(&ending) && column(row, 6) != "0");
    named.map(|row| column(&row, 6).to_owned()).collect()
}
