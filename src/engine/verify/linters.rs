//! The gate's third layer: the project's formatter, then its linter and type checker.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::Settings;
use crate::engine::record::{Log, Record};
use crate::engine::work_area::Attempt;
use crate::error::Result;
use crate::gate::{Layer, Tool, cannot_start, lies_in, new_findings, quality_tools, stands_without_the_code};
use crate::path::RelPath;
use crate::run::{Change, Entry};
use crate::sandbox::{Exit, Job, Outcome};
use crate::text::{clip, title};
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Code,
    /// Tests whose code is yet to come, which may be the cause of most findings.
    TestsAlone,
}

impl Subject {
    fn suits(self, tool: &Tool) -> bool {
        self == Self::Code || tool.layer == Layer::Format || (tool.layer == Layer::Lint && tool.takes_files())
    }
}

pub struct Linters<'h> {
    log: Arc<Log<'h>>,
    record: Arc<Record<'h>>,
    workspace: Arc<Workspace>,
    tools: Mutex<Vec<Tool>>,
}

impl<'h> Linters<'h> {
    pub fn new(log: Arc<Log<'h>>, record: Arc<Record<'h>>, workspace: Arc<Workspace>) -> Self {
        Self { log, record, workspace, tools: Mutex::default() }
    }

    /// Once they are installed and before the first change, so that no change can switch one off.
    pub fn choose(&self, Settings { config, .. }: &Settings) {
        let gate = &config.gate;
        *self.tools.lock() =
            quality_tools(&self.workspace, gate.format.as_deref(), gate.lint.as_deref(), gate.types.as_deref());
    }

    /// The findings that the attempt's change adds, as a reason to refuse it.
    pub fn quality_objection(&self, attempt: &mut Attempt, subject: Subject) -> Result<Option<String>> {
        let changes = attempt.changes();
        let files = |side: fn(&Change) -> &Option<Entry>| -> Vec<RelPath> {
            let is_file = |change: &&Change| matches!(side(change), Some(Entry::File { .. }));
            changes.iter().filter(is_file).map(|change| change.path.clone()).collect()
        };
        let (old_files, new_files) = (files(|change| &change.before), files(|change| &change.after));
        let tools = self.tools.lock().clone();
        for tool in tools.into_iter().filter(|tool| subject.suits(tool)) {
            let Some(script) = tool.script(&new_files) else { continue };
            let after = match tool.layer {
                Layer::Format if tool.takes_files() => {
                    attempt.tool(check_job(&script), |path| new_files.contains(path))?
                }
                Layer::Format => self.format_project(attempt, &script, &new_files)?,
                Layer::Lint | Layer::Types => attempt.tool(check_job(&script), |_| false)?,
            };
            if tool.layer == Layer::Format {
                self.gave_up_on(&tool, &script, &after)?;
            }
            if after.passed() || tool.layer == Layer::Format {
                continue;
            }
            let before = match if tool.takes_files() { tool.script(&old_files) } else { Some(script.clone()) } {
                Some(script) => {
                    attempt.without_changes(|attempt| attempt.tool(check_job(&script), |_| false)).map(Some)?
                }
                None => None,
            };
            // Where it works without the change, the change is what stops it.
            if self.gave_up_on(&tool, &script, before.as_ref().unwrap_or(&after))? {
                continue;
            }
            let known = before.filter(|before| !before.passed() && matches!(after.exit, Exit::Code(_)));
            let findings = match (subject, known.map(|before| before.output)) {
                (Subject::TestsAlone, known) => {
                    let mut findings = new_findings(&known.unwrap_or_default(), &after.output);
                    findings.retain(|finding| stands_without_the_code(finding));
                    findings.join("\n")
                }
                (Subject::Code, Some(known)) => {
                    self.mendable(&tool, new_findings(&known, &after.output), &new_files)?.join("\n")
                }
                (Subject::Code, None) => after.report(),
            };
            if !findings.is_empty() {
                return Ok(Some(format!("`{}` has new findings:\n{}", title(&script, 120), clip(&findings, 4000))));
            }
        }
        Ok(None)
    }

    /// A linter that compiles sees the faults of tests written first only with their code, when they are protected.
    fn mendable(&self, tool: &Tool, findings: Vec<String>, changed: &[RelPath]) -> Result<Vec<String>> {
        let tests = self.record.state().failing_tests;
        let (left, mendable): (Vec<_>, _) = findings.into_iter().partition(|finding| {
            tool.layer == Layer::Lint && tests.iter().any(|test| !changed.contains(test) && lies_in(finding, test))
        });
        if !left.is_empty() {
            let (command, left) = (title(&tool.command, 40), clip(&left.join("\n"), 1000));
            self.log
                .warn(format!("`{command}` has findings in the new tests, which are protected and stay so:\n{left}"))?;
        }
        Ok(mendable)
    }

    /// A formatter that takes no file names may rewrite any file; only the changed ones stay so.
    fn format_project(&self, attempt: &mut Attempt, script: &str, changed: &[RelPath]) -> Result<Outcome> {
        let earlier = attempt.changes();
        let outcome = attempt.tool(check_job(script), |_| true)?;
        let mut others = attempt.changes();
        others.retain(|change| !changed.contains(&change.path) && !earlier.contains(change));
        let reversal = self.workspace.reversal([&others[..]])?;
        attempt.take_back(&reversal, true).map(|()| outcome)
    }

    /// A tool that cannot start or end has judged nothing, and is not tried again.
    fn gave_up_on(&self, tool: &Tool, script: &str, outcome: &Outcome) -> Result<bool> {
        let stopped = (!matches!(outcome.exit, Exit::Code(_))).then(|| outcome.report());
        let Some(why) = stopped.or_else(|| cannot_start(script, outcome, "")) else { return Ok(false) };
        self.tools.lock().retain(|other| other != tool);
        self.log.warn(format!(
            "`{}` does not work here, so changes go without it: {}",
            title(&tool.command, 40),
            title(&why, 200)
        ))?;
        Ok(true)
    }
}

fn check_job(script: &str) -> Job<'_> {
    Job { script, is_check: true, ..Job::default() }
}
