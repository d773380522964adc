//! Room to restore in when a command has filled the disk.

use std::fs;

use super::Workspace;
use crate::error::Result;
use crate::run::{Change, Entry};

const RESERVE: &str = "reserve";
const RESERVE_BYTES: u64 = 4 << 20;
/// With less than this left, a command that failed is taken to have failed for want of space.
const NEARLY_FULL_BYTES: u64 = 16 << 10;

impl Workspace {
    /// `None` where the file system does not say.
    fn free_bytes(&self) -> Option<u64> {
        let space = rustix::fs::statvfs(&self.root).ok().filter(|space| space.f_blocks > 0)?;
        Some(space.f_bavail.saturating_mul(space.f_frsize))
    }

    pub fn is_full(&self) -> bool {
        self.free_bytes().is_some_and(|bytes| bytes < NEARLY_FULL_BYTES)
    }

    /// The state folder usually shares the workspace's disk, and a restore has to write to it.
    pub fn reserve_space(&self) {
        let reserve = self.state.join(RESERVE);
        if !reserve.exists() {
            let bytes = self.free_bytes().map_or(0, |free| RESERVE_BYTES.min(free / 4));
            let _ = fs::write(&reserve, vec![1; bytes as usize]).inspect_err(|_| self.release_space());
        }
    }

    pub fn release_space(&self) {
        let _ = fs::remove_file(self.state.join(RESERVE));
    }

    /// For a full disk, where a file and its replacement do not fit side by side. Keep copies first.
    pub fn apply_in_place(&self, changes: &[Change]) -> Result<()> {
        for change in changes.iter().filter(|change| matches!(change.before, Some(Entry::File { .. }))) {
            let _ = fs::remove_file(change.path.on_disk(&self.root));
        }
        self.apply(changes)
    }
}
