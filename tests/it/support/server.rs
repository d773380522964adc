//! A listening port outside the sandbox, which tells whether a command has the network.

use std::net::TcpListener;

pub struct Server(TcpListener);

impl Server {
    pub fn start() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    /// A shell command that succeeds if it can connect.
    pub fn connect_command(&self) -> String {
        format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{}'", self.0.local_addr().unwrap().port())
    }
}
