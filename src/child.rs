//! Work that the daemon gives to a process of its own. The first line of its input is its order, and the end of
//! that input stops it.

use std::io::{BufRead, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde::de::DeserializeOwned;

use crate::error::{IoContext, Result};
use crate::sandbox::own_program;
use crate::store::from_json;

/// This program again, as `loopwright daemon FLAG`.
pub fn command(flag: &str) -> Result<Command> {
    let mut command = Command::new(own_program().cannot("find the program")?);
    command.arg0("loopwright").args(["daemon", flag]).env_remove("LOOPWRIGHT_LOG");
    command.process_group(0).stdin(Stdio::piped());
    Ok(command)
}

/// The child's side. `stop` is called on a thread of its own.
pub fn take_order<T: DeserializeOwned>(stop: impl FnOnce() + Send + 'static) -> Result<T> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line).cannot("read the daemon's order")?;
    let order = from_json(&line)?;
    std::thread::spawn(move || {
        let _ = std::io::stdin().read(&mut [0]);
        stop();
    });
    Ok(order)
}
