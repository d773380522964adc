//! Where no check decides, runs the changed files and their importers in a scratch copy.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::ecosystems::with_interpreter;
use crate::engine::work_area::{Attempt, WorkArea};
use crate::error::{IoContext, Refusable, Result, refuse};
use crate::gate::{Observations, SmokeTest, TextChange, smoke_test_for};
use crate::path::RelPath;
use crate::run::{Change, Run};
use crate::sandbox::{Exit, Job};
use crate::scratch::Scratch;
use crate::text::{clip, mentions};
use crate::workspace::Workspace;

const MAX_TESTS: usize = 8;
const MAX_COPIED_BYTES: u64 = 50 << 20;
/// What runs for longer, as a server does, has at least started.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const DEPENDENCY_FOLDERS: [&str; 3] = [".venv", "venv", "node_modules"];

enum Finding {
    /// With what it printed last.
    Works(String),
    Fault(String),
    Unknown,
}

pub struct Smoke<'h> {
    pub workspace: Arc<Workspace>,
    pub area: Arc<WorkArea<'h>>,
}

impl Smoke<'_> {
    /// What the changed code gives for some inputs, which is empty where that is unknown. Refuses a fault that
    /// the run and this attempt bring in, and one that the objective quotes and that is still there.
    /// Until the work `is_whole`, a fault may only be the want of a later task.
    pub fn observe(&self, attempt: &mut Attempt, run: &Run, is_whole: bool) -> Refusable<String> {
        let (own, files) = (attempt.changes(), self.workspace.files());
        let changes = Change::combine(run.changes().iter().chain(&own));
        let is_edited = |path: &RelPath| own.iter().any(|change| change.path == *path && change.before.is_some());
        let mut tests = self.tests_for(&changes, &files, run);
        tests.retain(|(path, test)| is_whole || (test.observes && is_edited(path)));
        // Only a test can find fault with another number.
        if changes
            .iter()
            .all(|change| TextChange::load(&self.workspace, change).is_ok_and(|it| it.changes_only_digits()))
        {
            tests.retain(|(path, _)| path.has_test_name());
        }
        let size = |path: &RelPath| path.on_disk(self.workspace.root()).metadata().map_or(0, |file| file.len());
        if tests.is_empty() || files.iter().map(size).sum::<u64>() > MAX_COPIED_BYTES {
            return Ok(String::new());
        }
        let (now, mut observed) = (self.copy(&files, &[])?, String::new());
        for (path, test) in tests {
            let fault = match self.run(attempt, &test, now.path())? {
                Finding::Fault(fault) if is_whole => fault,
                Finding::Works(last) if test.observes => {
                    let new = Observations::read(&last);
                    if is_edited(path)
                        && new.has_options()
                        && let Finding::Works(old) = self.run(attempt, &test, self.copy(&files, &own)?.path())?
                        && let Some(name) = new.broken_by_option(&Observations::read(&old))
                    {
                        return refuse(format!(
                            "without its new argument, {name} must give the same results as before"
                        ));
                    }
                    observed.push_str(&new.digest(!is_edited(path) && Change::files(&own).any(|it| it == path)));
                    continue;
                }
                _ => continue,
            };
            let is_new = changes.iter().any(|change| change.path == *path && change.before.is_none());
            let is_to_blame = if is_new {
                test.judges_new_file
            } else {
                match self.run(attempt, &test, self.copy(&files, &changes)?.path())? {
                    Finding::Works(_) => true,
                    Finding::Fault(old) => run.objective.contains(last_line(&old)),
                    Finding::Unknown => false,
                }
            };
            if is_to_blame {
                let told = if path.has_test_name() { &fault } else { last_line(&fault) };
                return refuse(format!("{path} {}: {}", test.fault, clip(told, 1000)));
            }
        }
        Ok(observed)
    }

    fn tests_for<'f>(&self, changes: &[Change], files: &'f [RelPath], run: &Run) -> Vec<(&'f RelPath, SmokeTest)> {
        let python = with_interpreter("python3", &self.workspace);
        let is_changed = |path: &RelPath| changes.iter().any(|change| change.path == *path);
        let uses_change = |path: &RelPath| {
            let mut kin = Change::files(changes).filter(|it| it.extension() == path.extension()).peekable();
            let text = kin.peek().and_then(|_| self.workspace.text(path));
            text.is_some_and(|text| kin.take(MAX_TESTS).any(|changed| mentions(&text, changed.stem())))
        };
        // A check runs the tests itself.
        let subjects = files.iter().filter(|path| run.check.is_none() || !path.is_test());
        let (changed, others): (Vec<_>, Vec<_>) = subjects.partition(|path| is_changed(path));
        let with_test = |path| Some((path, smoke_test_for(path, &python)?));
        let users = others.into_iter().filter_map(with_test).filter(|(path, _)| uses_change(path));
        changed.into_iter().filter_map(with_test).chain(users).take(MAX_TESTS).collect()
    }

    /// The files, as they were before the changes in `undone`.
    fn copy(&self, files: &[RelPath], undone: &[Change]) -> Result<Scratch> {
        const DOING: &str = "make a scratch copy of the workspace";
        let (root, copy) = (self.workspace.root(), Scratch::new_in(self.area.sandbox.scratch()).cannot(DOING)?);
        let place = |path: &RelPath| {
            let file = path.on_disk(copy.path());
            file.parent().map_or(Ok(()), std::fs::create_dir_all).map(|()| file)
        };
        for path in files.iter().filter(|path| undone.iter().all(|change| change.path != **path)) {
            // A file that cannot be read is missing from both copies alike.
            let _ = place(path).and_then(|file| std::fs::copy(path.on_disk(root), file));
        }
        for change in undone {
            if let Some(content) = self.workspace.content_of(change.before.as_ref())? {
                place(&change.path).and_then(|file| std::fs::write(file, content)).cannot(DOING)?;
            }
        }
        for name in DEPENDENCY_FOLDERS.iter().filter(|name| root.join(name).is_dir()) {
            let _ = symlink(root.join(name), copy.path().join(name));
        }
        Ok(copy)
    }

    fn run(&self, attempt: &mut Attempt, test: &SmokeTest, folder: &Path) -> Result<Finding> {
        let script = format!("cd \"$COPY\" || exit 127; {}", test.command);
        let env = vec![("COPY".to_owned(), folder.display().to_string())];
        let outcome =
            attempt.tool(Job { script: &script, env, time_limit: Some(TIME_LIMIT), ..Job::default() }, |_| false)?;
        Ok(match outcome.exit {
            Exit::Code(0) => Finding::Works(last_line(&outcome.output).to_owned()),
            Exit::Code(1 | 2) if !outcome.output.trim().is_empty() => Finding::Fault(outcome.output),
            _ => Finding::Unknown,
        })
    }
}

fn last_line(output: &str) -> &str {
    output.trim().lines().next_back().unwrap_or_default()
}
