//! The Landlock back end, which needs nothing installed. It can only allow whole folders, so it
//! shields nothing inside the workspace.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::{Job, SHELL, Sandbox};

/// Rights that the kernel does not know are passed over.
const NEWEST: ABI = ABI::V6;
const CAPABILITY_VERSION: u32 = 0x2008_0522;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

/// Before its third version, Landlock lets any file be truncated.
pub fn is_available() -> bool {
    use landlock::{CompatLevel, Compatible};
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_all(ABI::V3)).and_then(Ruleset::create).is_ok()
}

fn rules(sandbox: &Sandbox, job: &Job) -> Result<Option<OwnedFd>, RulesetError> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
    if !sandbox.config.network && !job.network {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let readable = sandbox.readable().into_iter().chain(["/proc".into()]);
    let writable = sandbox.writable().into_iter().chain(DEVICES.map(Into::into));
    let ruleset = ruleset.create()?.add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?;
    Ok(ruleset.add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST)))?.into())
}

pub fn command(sandbox: &Sandbox, job: &Job) -> io::Result<Command> {
    let rules =
        rules(sandbox, job).map_err(io::Error::other)?.ok_or_else(|| io::Error::other("the kernel has no Landlock"))?;
    let mut shell = Command::new(SHELL);
    // SAFETY: between fork and exec this makes only system calls, on values that it owns, and neither allocates nor locks.
    unsafe {
        shell.pre_exec(move || {
            // Root's capabilities would let it read other processes' environments despite Landlock.
            let (mut header, no_capabilities) = ([CAPABILITY_VERSION, 0], [0u32; 6]);
            let confined = libc::syscall(libc::SYS_capset, header.as_mut_ptr(), no_capabilities.as_ptr()) == 0
                && libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0) == 0
                && libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) == 0;
            if confined { Ok(()) } else { Err(io::Error::last_os_error()) }
        });
    }
    Ok(shell)
}
