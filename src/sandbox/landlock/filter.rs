//! The seccomp filter. It leaves only sockets that must `connect` to reach anything, and hands that call to
//! the broker. It is written out because seccompiler has no action for handing a call over.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// The kernel's audit number for this processor. All of these are little-endian and have no `socketcall`.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xc000_00b7)
} else if cfg!(target_arch = "riscv64") {
    Some(0xc000_00f3)
} else {
    None
};

/// Offsets in `seccomp_data`.
const CALL: u32 = 0;
const CALLERS_ARCHITECTURE: u32 = 4;
const fn argument(index: u32) -> u32 {
    16 + 8 * index
}

const FIRST_X32_CALL: u32 = 0x4000_0000;
const SOCKET_TYPE_MASK: u32 = 0xf;

type Code = Vec<sock_filter>;

fn step(code: u32, k: u32) -> Code {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k }]
}

fn load(offset: u32) -> Code {
    step(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn allow() -> Code {
    step(BPF_RET, libc::SECCOMP_RET_ALLOW)
}

fn fail(errno: i32) -> Code {
    step(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32)
}

/// Runs `body`, which must end in a verdict, if the loaded word passes the test.
fn when(test: u32, k: u32, body: &[Code]) -> Code {
    let body = body.concat();
    [vec![sock_filter { code: (BPF_JMP | test) as u16, jt: 0, jf: body.len() as u8, k }], body].concat()
}

fn on(value: impl Into<i64>, body: &[Code]) -> Code {
    when(BPF_JEQ, value.into() as u32, body)
}

fn program(network: bool, connect: Code) -> Code {
    // Java and the C library take this error to mean that they should do without.
    let unsupported = || fail(libc::EPROTONOSUPPORT);
    let kind = || [load(argument(1)), step(BPF_ALU | BPF_AND, SOCKET_TYPE_MASK)].concat();
    let unix = [kind(), on(libc::SOCK_STREAM, &[allow()]), on(libc::SOCK_SEQPACKET, &[allow()]), unsupported()];
    let tcp = [load(argument(2)), on(0, &[allow()]), on(libc::IPPROTO_TCP, &[allow()]), unsupported()];
    let internet = if network { vec![allow()] } else { vec![kind(), on(libc::SOCK_STREAM, &tcp), unsupported()] };
    let socket = [
        load(argument(0)),
        on(libc::AF_UNIX, &unix),
        on(libc::AF_INET, &internet),
        on(libc::AF_INET6, &internet),
        // Lists the machine's interfaces.
        on(libc::AF_NETLINK, &[load(argument(2)), on(libc::NETLINK_ROUTE, &[allow()]), unsupported()]),
        unsupported(),
    ];
    // A send with this flag connects too.
    let send =
        |flags| [load(argument(flags)), when(BPF_JSET, libc::MSG_FASTOPEN as u32, &[fail(libc::EOPNOTSUPP)]), allow()];
    let absent = [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    let native = [
        load(CALL),
        when(BPF_JGE, FIRST_X32_CALL, &[fail(libc::ENOSYS)]),
        on(libc::SYS_connect, &[connect]),
        on(libc::SYS_socket, &socket),
        on(libc::SYS_socketpair, &socket),
        on(libc::SYS_sendto, &send(3)),
        on(libc::SYS_sendmsg, &send(2)),
        on(libc::SYS_sendmmsg, &send(3)),
        // Landlock would let it starve another process, such as the keeper, of descriptors.
        on(libc::SYS_prlimit64, &[load(argument(0)), on(0, &[allow()]), fail(libc::EPERM)]),
        absent.map(|call| on(call, &[fail(libc::ENOSYS)])).concat(),
        allow(),
    ];
    [load(CALLERS_ARCHITECTURE), on(ARCHITECTURE.unwrap_or_default(), &native), fail(libc::ENOSYS)].concat()
}

/// Returns the descriptor on which calls to `connect` arrive. The kernel allows one such for a process, so
/// inside another sandbox that has it every connection is refused.
pub fn install(network: bool) -> io::Result<Option<OwnedFd>> {
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    match apply(program(network, step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF)), flags) {
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        Ok(requests) => Ok(Some(unsafe { OwnedFd::from_raw_fd(requests as i32) })),
        Err(cause) if cause.raw_os_error() == Some(libc::EBUSY) => {
            apply(program(network, fail(libc::EACCES)), 0).map(|_| None)
        }
        Err(cause) => Err(cause),
    }
}

fn apply(mut code: Code, flags: libc::c_ulong) -> io::Result<libc::c_long> {
    let program = libc::sock_fprog { len: code.len() as u16, filter: code.as_mut_ptr() };
    // SAFETY: the program and its code outlive the call, which copies them.
    super::checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
}
