//! What a learner hands in.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::Result;
use crate::path::RelPath;

/// Regular files only, without a wrapping folder or what a system or tool left among them.
#[derive(Debug, Default)]
pub struct Submission {
    pub files: BTreeMap<RelPath, Vec<u8>>,
}

impl Submission {
    pub const MAX_BYTES: usize = 20 << 20;

    /// A folder, a zip or a single file.
    pub fn from_path(_path: &Path) -> Result<Self> {
        Ok(Self::default())
    }

    pub fn from_zip(_bytes: &[u8]) -> Result<Self> {
        Ok(Self::default())
    }

    pub fn from_files(_files: Vec<(String, Vec<u8>)>) -> Result<Self> {
        Ok(Self::default())
    }
}
