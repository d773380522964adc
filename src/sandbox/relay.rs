//! Carries `sandbox.connect` into bubblewrap's empty network. A relay inside listens on each service's port
//! and passes connections through a unix socket to the keeper, which connects to the service.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use serde::{Deserialize, Serialize};

use crate::config::Service;
use crate::error::{Error, Result};

pub const ARGUMENT: &str = "__relay";
const FIRST_UNPRIVILEGED_PORT: u16 = 1024;

#[derive(Clone, Serialize, Deserialize)]
pub struct Bridge {
    host: String,
    /// Where the relay listens.
    inside: SocketAddr,
    socket: PathBuf,
}

/// The relay can listen neither on another machine's address nor on a privileged port.
pub fn check(services: &[Service]) -> Result<()> {
    let is_beyond = |(host, port): (&str, u16)| {
        port < FIRST_UNPRIVILEGED_PORT || host.parse::<IpAddr>().is_ok_and(|address| !address.is_loopback())
    };
    services.iter().find(|service| service.host_and_port().is_some_and(is_beyond)).map_or(Ok(()), |service| {
        Err(Error::usage(format!("bubblewrap cannot pass on {service} from sandbox.connect"))
            .hint("give a host's name and a port from 1024 up, or use --set sandbox.backend=landlock"))
    })
}

/// Other hosts get loopback addresses of their own. The second value is a hosts file that says so.
pub fn bridges(services: &[Service], folder: &Path) -> (Vec<Bridge>, String) {
    let mut wanted: Vec<(&str, u16)> = services.iter().filter_map(Service::host_and_port).collect();
    wanted.sort_unstable();
    let (mut bridges, mut hosts) = (Vec::<Bridge>::new(), String::new());
    for &(host, port) in &wanted {
        let addresses: Vec<IpAddr> = match host.parse() {
            Ok(address) => vec![address],
            Err(_) if host == "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Err(_) => {
                let rank = wanted.partition_point(|(other, _)| *other < host) as u32;
                let alias = Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + rank);
                hosts += &format!("{alias} {host}\n");
                vec![alias.into()]
            }
        };
        for inside in addresses.into_iter().map(|address| SocketAddr::new(address, port)) {
            if bridges.iter().all(|bridge| bridge.inside != inside) {
                bridges.push(Bridge { host: host.to_owned(), inside, socket: folder.join(bridges.len().to_string()) });
            }
        }
    }
    let is_kept = |line: &&str| {
        !line.split_whitespace().any(|name| name != "localhost" && wanted.iter().any(|(host, _)| *host == name))
            || line.contains("localhost")
    };
    let usual = fs::read_to_string("/etc/hosts").unwrap_or_default();
    hosts.extend(usual.lines().filter(is_kept).flat_map(|line| [line, "\n"]));
    (bridges, hosts)
}

impl Bridge {
    /// The keeper's end.
    pub fn open(&self) -> io::Result<()> {
        let listener = UnixListener::bind(&self.socket)?;
        let (host, port) = (self.host.clone(), self.inside.port());
        let connect = move || {
            let service = TcpStream::connect((host.as_str(), port))?;
            service.set_nodelay(true).map(|()| service)
        };
        forward(move || Ok(listener.accept()?.0), connect)
    }
}

/// The inner end. Its arguments are the bridges, then the command, whose exit status it returns.
pub fn main(mut arguments: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let mut next = || arguments.next().ok_or(io::ErrorKind::InvalidInput);
    for Bridge { inside, socket, .. } in serde_json::from_slice::<Vec<Bridge>>(next()?.as_encoded_bytes())? {
        let listener = match TcpListener::bind(inside) {
            Err(_) if inside.is_ipv6() => continue,
            bound => bound?,
        };
        let accept = move || {
            let (client, _) = listener.accept()?;
            client.set_nodelay(true).map(|()| client)
        };
        forward(accept, move || UnixStream::connect(&socket))?;
    }
    Command::new(next()?).args(arguments).status().map(super::process::code_of)
}

/// Joins each accepted connection to a new one, in the background.
fn forward<A, B>(
    accept: impl Fn() -> io::Result<A> + Send + 'static,
    connect: impl Fn() -> io::Result<B> + Clone + Send + 'static,
) -> io::Result<()>
where
    A: AsRawFd + Send + Sync + 'static,
    B: AsRawFd + Sync,
    for<'s> &'s A: Read + Write,
    for<'s> &'s B: Read + Write,
{
    let serve = move || {
        loop {
            let connect = connect.clone();
            let join = move |client: A| -> io::Result<()> {
                let service = connect()?;
                thread::scope(|scope| {
                    thread::Builder::new().spawn_scoped(scope, || pour::<A, B>(&client, &service))?;
                    pour::<B, A>(&service, &client);
                    Ok(())
                })
            };
            // Out of descriptors or threads: some may be free soon.
            if accept().and_then(|client| thread::Builder::new().spawn(move || join(client))).is_err() {
                thread::sleep(std::time::Duration::from_millis(10));
            }
        }
    };
    thread::Builder::new().spawn(serve).map(drop)
}

fn pour<A, B: AsRawFd>(mut from: &A, mut to: &B)
where
    for<'s> &'s A: Read,
    for<'s> &'s B: Write,
{
    let _ = io::copy(&mut from, &mut to);
    // SAFETY: the descriptor is borrowed for the call.
    unsafe { libc::shutdown(to.as_raw_fd(), libc::SHUT_WR) };
}
