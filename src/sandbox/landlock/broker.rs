//! Answers a command's calls to `connect`. The broker connects the command's socket itself, from its own copy
//! of the address, because another thread could change the original after the check.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use libc::{seccomp_notif, seccomp_notif_resp};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use super::destinations::Destinations;
use super::{Confinement, checked};
use crate::sandbox::tree;

enum Answer {
    Connected,
    /// The caller makes the call itself.
    Proceed,
}

/// Docker's default profile forbids it.
pub fn can_borrow_sockets() -> bool {
    pidfd_open(getpid(), PidfdFlags::empty())
        .and_then(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty()))
        .is_ok()
}

pub fn serve(requests: OwnedFd, confinement: Confinement) {
    let broker =
        Arc::new(Broker { requests, destinations: Destinations::new(confinement), borrows: can_borrow_sockets() });
    loop {
        // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
        let mut request: seccomp_notif = unsafe { std::mem::zeroed() };
        match broker.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) {
            Ok(()) => {}
            // The caller was interrupted or has died.
            Err(cause) if matches!(Errno::from_io_error(&cause), Some(Errno::INTR | Errno::NOENT)) => continue,
            Err(_) => return,
        }
        // A connection can take minutes, and must not hold up the others.
        let own = Arc::clone(&broker);
        if let Err(cause) = std::thread::Builder::new().spawn(move || own.reply(&request, own.connect(&request))) {
            broker.reply(&request, Err(cause));
        }
    }
}

struct Broker {
    requests: OwnedFd,
    destinations: Destinations,
    borrows: bool,
}

impl Broker {
    fn connect(&self, request: &seccomp_notif) -> io::Result<Answer> {
        let [descriptor, pointer, length, ..] = request.data.args;
        let length = length as libc::socklen_t as usize;
        let caller = Pid::from_raw(request.pid as i32).filter(|_| length <= size_of::<libc::sockaddr_storage>());
        let caller = caller.ok_or(Errno::INVAL)?;
        let mut address = vec![0; length];
        File::open(format!("/proc/{caller}/mem"))?.read_exact_at(&mut address, pointer)?;
        let approved = self.destinations.approve(address, caller)?;
        if !self.borrows {
            return Ok(Answer::Proceed);
        }
        let process = pidfd_open(tree::related(caller, "Tgid:").ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        // The caller's number may have passed to another process meanwhile.
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { request.id })?;
        let socket = pidfd_getfd(process, descriptor as i32, PidfdGetfdFlags::empty())?;
        let address = &approved.address;
        // SAFETY: the pointer and the length describe one live buffer, which the kernel copies.
        let result = unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) };
        checked(result.into()).map(|_| Answer::Connected)
    }

    fn reply(&self, request: &seccomp_notif, answer: io::Result<Answer>) {
        let (error, flags) = match answer {
            Ok(Answer::Connected) => (0, 0),
            Ok(Answer::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(cause) => (-cause.raw_os_error().unwrap_or(libc::EFAULT), 0),
        };
        let mut response = seccomp_notif_resp { id: request.id, val: 0, error, flags };
        // It fails only if the caller has died.
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn control<T>(&self, operation: libc::Ioctl, value: &mut T) -> io::Result<()> {
        // SAFETY: each caller in this file passes the type that its operation reads or writes.
        checked(unsafe { libc::ioctl(self.requests.as_raw_fd(), operation, std::ptr::from_mut(value)) }.into())
            .map(drop)
    }
}
