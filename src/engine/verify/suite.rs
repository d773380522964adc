//! Runs a check so that its test runners report, and reads their reports.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::work_area::{Attempt, WorkArea};
use crate::error::{IoContext, Result};
use crate::path::RelPath;
use crate::run::{CheckResult, Reported};
use crate::runners::{Report, ReportFolder, Steps, flattened};
use crate::sandbox::{Exit, Job, Outcome};
use crate::secrets::Secrets;
use crate::text::{clip, pattern};

const MAX_OUTPUT_BYTES: usize = 12_000;
/// How much of the output goes with failures whose runner does not say what went wrong.
const MAX_EXCERPT_BYTES: usize = 4000;
/// From here on, a status is a shell's word for a command that did not start or was killed.
const FIRST_STATUS_OF_SHELL: i32 = 126;

/// The failing tests that do not keep the later steps of a check from running.
#[derive(Clone, Copy)]
pub enum Tolerated<'n> {
    Any,
    Only(&'n BTreeSet<String>),
}

pub struct SuiteRun {
    pub outcome: Outcome,
    /// A protected file that it harmed.
    pub harmed: Option<RelPath>,
    report: Option<Report>,
}

pub struct Suite<'a> {
    pub area: &'a WorkArea<'a>,
    pub secrets: &'a Secrets,
}

impl Suite<'_> {
    pub fn run(&self, attempt: &mut Attempt, command: &str, tolerated: Tolerated) -> Result<SuiteRun> {
        let workspace = &self.area.workspace;
        let flat = || flattened(command, &|path| workspace.text(&workspace.resolve(path).ok()?));
        if matches!(tolerated, Tolerated::Only(known) if !known.is_empty()) {
            return self.run_steps(attempt, flat().as_deref().unwrap_or(command), tolerated);
        }
        // The check's own words come first, since only a tolerated failure can hide a step.
        let run = self.run_steps(attempt, command, tolerated)?;
        match (run.harmed.is_none() && run.fails_only_in(tolerated)).then(flat).flatten() {
            Some(flat) => self.run_steps(attempt, &flat, tolerated),
            None => Ok(run),
        }
    }

    fn run_steps(&self, attempt: &mut Attempt, command: &str, tolerated: Tolerated) -> Result<SuiteRun> {
        let Some(mut steps) = Steps::of(command) else {
            let mut run = self.run_script(attempt, command)?;
            let has_failed = !run.outcome.passed();
            run.report.iter_mut().for_each(|report| report.is_incomplete |= has_failed);
            return Ok(run);
        };
        let outcome = Outcome { exit: Exit::Code(0), output: String::new(), elapsed: Duration::ZERO };
        let mut whole = SuiteRun { outcome, harmed: None, report: None };
        loop {
            let mut part = self.run_script(attempt, &steps.script())?;
            let rest = steps.rest(&mut part.outcome.output);
            let goes_on = part.fails_only_in(tolerated);
            whole.extend(part);
            match rest.filter(|_| goes_on) {
                Some(rest) => steps = rest,
                None => return Ok(whole),
            }
        }
    }

    fn run_script(&self, attempt: &mut Attempt, script: &str) -> Result<SuiteRun> {
        let folder = ReportFolder::new_in(self.area.sandbox.scratch(), script).cannot("make a folder for reports")?;
        let job = Job { script: folder.script(), is_check: true, reports: Some(folder.path()), ..Job::default() };
        let (mut outcome, harmed) = folder.collect_during(|| attempt.check(job))?;
        let (root, own) = (self.area.workspace.root(), folder.path().file_name().unwrap_or_default().to_string_lossy());
        let mut report = folder.read(&outcome.output, root, &Vec::from_iter(attempt.last_tree.entries.keys()));
        // Runners say where they put their reports, some by a relative path.
        let tells_of_report = |line: &str| line.contains(&*own) && pattern!(r"\.(?:xml|json|trx)\b").is_match(line);
        outcome.output = outcome.output.split_inclusive('\n').filter(|line| !tells_of_report(line)).collect();
        if let Some(report) = &mut report {
            let prefix = format!("{}/", root.display());
            report.rewrite(|text| self.secrets.redact(&console::strip_ansi_codes(text)).replace(&prefix, ""));
            outcome.output += &report.take_withheld_output();
        }
        Ok(SuiteRun { outcome, harmed, report })
    }
}

impl SuiteRun {
    /// `None` unless it failed, and failing tests account for that.
    fn failures(&self) -> Option<BTreeSet<String>> {
        let (Exit::Code(code), names) = (self.outcome.exit, self.report.as_ref()?.failing_names()?) else {
            return None;
        };
        // Mocha's status is the number of its failures.
        ((1..FIRST_STATUS_OF_SHELL).contains(&code) || usize::try_from(code) == Ok(names.len().min(255)))
            .then_some(names)
    }

    fn fails_only_in(&self, tolerated: Tolerated) -> bool {
        self.failures().is_some_and(|names| match tolerated {
            Tolerated::Any => true,
            Tolerated::Only(known) => names.is_subset(known),
        })
    }

    fn extend(&mut self, later: Self) {
        let is_unexplained = !later.outcome.passed() && later.failures().is_none();
        if !later.outcome.passed() {
            self.outcome.exit = later.outcome.exit;
        }
        self.outcome.output += &later.outcome.output;
        self.outcome.elapsed += later.outcome.elapsed;
        self.harmed = self.harmed.take().or(later.harmed);
        if let Some(report) = later.report {
            self.report.get_or_insert_default().extend(report);
        }
        self.report.iter_mut().for_each(|report| report.is_incomplete |= is_unexplained);
    }

    /// Failing tests among `set_aside` do not count.
    pub fn result(&self, set_aside: &BTreeSet<String>) -> CheckResult {
        let mut result = CheckResult {
            passed: self.outcome.passed(),
            output: clip(&self.outcome.report(), MAX_OUTPUT_BYTES),
            millis: self.outcome.elapsed.as_millis() as u64,
            tests: self.report.as_ref().and_then(Report::count),
            failures: self.report.as_ref().and_then(Report::failing_names).filter(|_| !self.outcome.passed()),
            report: match &self.report {
                None => Reported::Nothing,
                Some(report) if report.is_incomplete => Reported::Part,
                Some(_) => Reported::Whole,
            },
            passes: self.report.as_ref().and_then(Report::passing_names).cloned().map(Arc::new),
            ..CheckResult::default()
        };
        result.set_aside(set_aside);
        self.report.iter().for_each(|report| result.describe_failures(&report.failures));
        if !result.assertions.is_empty() && result.assertions.values().all(String::is_empty) {
            result.output = format!("{}\n{}", clip(&self.outcome.output, MAX_EXCERPT_BYTES), result.output);
        }
        result
    }
}
