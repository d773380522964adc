//! Looks at each call by which a command would change a file, before it takes effect.
//!
//! The kernel reads the path again afterwards, so a program written to change it in between gets past.

mod calls;
mod recorder;

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use calls::Effect;
use recorder::Recorder;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::seccomp::bpf::Code;
use super::seccomp::{Answer, Request};
use super::trace::Tracing;
use crate::path::RelPath;

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub root: std::ffi::OsString,
    /// These two hold what no mount shields.
    pub read_only: Vec<RelPath>,
    pub hidden: Vec<RelPath>,
    /// Whole paths outside the workspace that can be neither changed nor created.
    pub pinned: Vec<std::ffi::OsString>,
    pub tracing: Option<Tracing>,
}

pub struct Monitor {
    root: PathBuf,
    read_only: BTreeSet<PathBuf>,
    hidden: HashSet<(u64, u64)>,
    recorder: Option<Recorder>,
}

impl Monitor {
    /// The second value is the trace's log, which is locked.
    pub fn new(Orders { root, read_only, hidden, pinned, tracing }: Orders) -> io::Result<(Self, Option<File>)> {
        let root = PathBuf::from(root);
        let log = tracing.as_ref().map(|tracing| File::options().append(true).open(&tracing.log)).transpose()?;
        log.iter().try_for_each(File::lock)?;
        let recorder = tracing.zip(log.as_ref().map(File::try_clone).transpose()?);
        let shielded = read_only.iter().chain(&hidden).map(|path| path.on_disk(&root));
        let monitor = Self {
            read_only: shielded.chain(pinned.into_iter().map(PathBuf::from)).collect(),
            hidden: hidden.iter().filter_map(|path| identity(&path.on_disk(&root))).collect(),
            recorder: recorder.map(|(tracing, log)| Recorder::new(tracing, log)),
            root,
        };
        Ok((monitor, log))
    }

    pub fn rules(&self) -> Code {
        calls::rules(!self.hidden.is_empty())
    }

    pub fn answer(&mut self, request: &Request) -> io::Result<Answer> {
        match calls::decode(request) {
            Ok((effect, files)) => {
                files.iter().try_for_each(|file| self.admit(effect, file))?;
                for file in files.iter().filter(|_| effect != Effect::Read) {
                    self.recorder.iter_mut().try_for_each(|recorder| recorder.before(effect, file, &self.root))?;
                }
            }
            Err(_) if request.confirm().is_err() => {}
            // A 32-bit program, or one that has closed its memory to others.
            Err(_) if !self.read_only.is_empty() => return Err(Errno::ACCESS.into()),
            Err(_) => self.recorder.iter_mut().try_for_each(|recorder| recorder.before_unknown(&self.root))?,
        }
        Ok(Answer::Proceed)
    }

    fn admit(&self, effect: Effect, file: &Path) -> io::Result<()> {
        if !self.hidden.is_empty() && identity(file).is_some_and(|found| self.hidden.contains(&found)) {
            return Err(Errno::ACCESS.into());
        }
        let holds_one = || self.read_only.range(file.to_owned()..).next().is_some_and(|next| next.starts_with(file));
        let is_inside_one = || file.ancestors().any(|above| self.read_only.contains(above));
        if effect != Effect::Read && (is_inside_one() || (effect == Effect::Move && holds_one())) {
            return Err(Errno::ROFS.into());
        }
        Ok(())
    }
}

fn identity(file: &Path) -> Option<(u64, u64)> {
    file.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}
