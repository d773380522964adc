//! The back end that puts a program of the user's in front of the shell.

use std::ffi::OsString;
use std::path::Path;

use super::keeper::Launch;
use super::{Job, Sandbox};

pub fn launch(program: &Path, sandbox: &Sandbox, job: &Job) -> Launch {
    let fill = |word: &String| {
        let placeholders = crate::text::pattern!(r"\{(workspace|scratch|network)\}");
        let filled = placeholders.replace_all(word, |found: &regex::Captures| match &found[1] {
            "workspace" => sandbox.workspace.display().to_string(),
            "scratch" => sandbox.scratch.path().display().to_string(),
            _ => sandbox.has_network(job).to_string(),
        });
        OsString::from(filled.into_owned())
    };
    let argv = [program.into()].into_iter().chain(sandbox.config.wrapper.iter().skip(1).map(fill)).collect();
    Launch::of_shell(argv, job.script, sandbox.variables(job))
}
