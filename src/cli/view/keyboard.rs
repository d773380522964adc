//! Reads a line from the terminal without blocking, so that signals and other fronts are heard.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// The terminal's own limit for one line.
const MAX_LINE_BYTES: usize = 4096;

/// The end of input, such as Ctrl-D, reads as `at_end`.
pub fn read_line(patience: Duration, at_end: &str) -> Option<String> {
    let stdin = std::io::stdin();
    let ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Timespec::try_from(patience).ok().as_ref());
    ready.ok().filter(|&count| count > 0)?;
    let mut line = [0; MAX_LINE_BYTES];
    Some(match rustix::io::read(&stdin, &mut line) {
        Ok(length) if length > 0 => String::from_utf8_lossy(&line[..length]).trim().to_owned(),
        _ => at_end.to_owned(),
    })
}
