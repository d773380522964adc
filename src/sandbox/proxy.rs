//! An HTTP proxy on loopback that opens tunnels to a few hosts, and to no others.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

use crate::config::Service;

const MAX_HEAD_BYTES: u64 = 16 << 10;
const MAX_REFUSALS: usize = 20;

/// It stops listening when it is dropped.
pub struct Proxy {
    pub port: u16,
    rules: Option<Arc<Rules>>,
}

struct Rules {
    allowed: Vec<Service>,
    refused: Mutex<BTreeSet<String>>,
}

impl Proxy {
    pub fn start(allowed: Vec<Service>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (port, rules) = (listener.local_addr()?.port(), Arc::new(Rules { allowed, refused: Mutex::default() }));
        let weak = Arc::downgrade(&rules);
        thread::Builder::new().spawn(move || {
            for client in listener.incoming().take_while(|_| weak.strong_count() > 0).flatten() {
                let rules = weak.clone();
                let _ = thread::Builder::new().spawn(move || tunnel(&client, &rules));
            }
        })?;
        Ok(Self { port, rules: Some(rules) })
    }

    pub fn refused(&self) -> BTreeSet<String> {
        self.rules.iter().flat_map(|rules| rules.refused.lock().clone()).collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.rules = None;
        // Wakes the listener.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Rules {
    fn admit(&self, request_line: &str) -> Option<Service> {
        let wanted = Service::try_from(request_line.strip_prefix("CONNECT ")?.split(' ').next()?.to_owned()).ok()?;
        let mut refused = self.refused.lock();
        if !self.allowed.contains(&wanted) && refused.len() < MAX_REFUSALS {
            refused.insert(wanted.to_string());
        }
        self.allowed.contains(&wanted).then_some(wanted)
    }
}

fn tunnel(mut client: &TcpStream, rules: &Weak<Rules>) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    let head: Vec<String> = reader
        .by_ref()
        .take(MAX_HEAD_BYTES)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let wanted = rules.upgrade().zip(head.first()).and_then(|(rules, line)| rules.admit(line));
    let Some(address) = wanted.as_ref().and_then(Service::host_and_port) else {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    };
    let Ok(server) = TcpStream::connect(address) else {
        return client.write_all(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
    };
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = io::copy(&mut reader, &mut &server);
            server.shutdown(Shutdown::Both)
        })?;
        let _ = io::copy(&mut &server, &mut client);
        client.shutdown(Shutdown::Both)
    })
}
