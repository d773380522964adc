//! The objective's check: finding it, and telling a red one from one that cannot start.

use crate::path::RelPath;
use crate::sandbox::{Exit, Outcome};
use crate::text::{mentions, pattern};
use crate::workspace::Workspace;

pub struct DetectedCheck {
    pub command: String,
    /// No manifest declares it; only file names suggest it.
    pub is_guess: bool,
}

pub fn detect_check(workspace: &Workspace) -> Option<DetectedCheck> {
    let text = |name: &str| workspace.text(&RelPath::parse(name).ok()?);
    let holds = |name: &str, needle: &str| text(name).is_some_and(|text| text.contains(needle));
    let declared = |command: &str| Some(DetectedCheck { command: command.to_owned(), is_guess: false });
    let npm_test = text("package.json").and_then(|text| {
        Some(serde_json::from_str::<serde_json::Value>(&text).ok()?["scripts"]["test"].as_str()?.to_owned())
    });
    let python = [".venv/bin/python", "venv/bin/python"]
        .into_iter()
        .find(|python| workspace.root().join(python).exists())
        .unwrap_or("python3");
    let pytest = format!("{python} -m pytest -q");

    if text("Cargo.toml").is_some() {
        declared("cargo test")
    } else if text("go.mod").is_some() {
        declared("go test ./...")
    } else if npm_test.is_some_and(|script| !script.contains("no test specified")) {
        declared("npm test")
    } else if text("pytest.ini").is_some()
        || text("conftest.py").is_some()
        || holds("pyproject.toml", "pytest")
        || holds("setup.cfg", "pytest")
    {
        declared(&pytest)
    } else if let Some(target) =
        text("Makefile").and_then(|text| Some(pattern!(r"(?m)^(test|check) *:").captures(&text)?[1].to_owned()))
    {
        declared(&format!("make {target}"))
    } else {
        let tests: Vec<RelPath> = workspace
            .files()
            .into_iter()
            .filter(|path| {
                path.extension() == "py" && (path.name().starts_with("test_") || path.stem().ends_with("_test"))
            })
            .collect();
        let uses_unittest = |path: &RelPath| path.parent().is_none() && holds(path.as_str(), "unittest.TestCase");
        let command = if tests.iter().all(uses_unittest) { format!("{python} -m unittest") } else { pytest };
        (!tests.is_empty()).then_some(DetectedCheck { command, is_guess: true })
    }
}

/// Why the check never got to judge anything. A program that the run is to write may be missing.
pub fn cannot_start(command: &str, outcome: &Outcome, objective: &str) -> Option<String> {
    let last_line = outcome.output.trim().lines().last().unwrap_or_default();
    let missing = match outcome.exit {
        Exit::Code(126 | 127) => pattern!(r"([^\s:/]+): (?:command )?(?:not found|Permission denied|No such file)")
            .captures(last_line)
            .map_or("", |found| found.extract::<1>().1[0]),
        Exit::Code(2) if last_line.contains("Syntax error") && last_line.starts_with(crate::sandbox::SHELL) => "",
        Exit::Code(2) => pattern!(r"can't open file '(?:.*/)?([^']+)'").captures(last_line)?.extract::<1>().1[0],
        Exit::Code(1) if last_line.starts_with("bwrap:") => "",
        Exit::Code(1) => pattern!(r"python[0-9.]*: No module named (\S+)$")
            .captures(last_line)
            .map(|found| found.extract::<1>().1[0])
            .filter(|module| mentions(command, module))?,
        _ => return None,
    };
    let is_to_be_written = mentions(objective, missing)
        && (missing.contains('.')
            || command.contains(&format!("/{missing}"))
            || (missing != "pytest" && command.contains(&format!("-m {missing}"))));
    (!is_to_be_written).then(|| outcome.report())
}

/// Whether a failed check's report shows that its own runner is missing, or that it found no tests.
pub fn never_started(command: &str, report: &str) -> bool {
    let missing = pattern!(r"python[0-9.]*: No module named (\S+)").captures(report);
    pattern!(r"\[exit status 12[67]\]$|no tests ran|(?m:^Ran 0 tests)").is_match(report)
        || missing.is_some_and(|found| mentions(command, &found[1]))
}

/// Whether a failed check's output shows that it tried to look up a host.
pub fn lacks_network(output: &str) -> bool {
    pattern!(r"(?i)could not resolve host|temporary failure in name resolution|\bEAI_AGAIN\b|dial tcp: lookup ")
        .is_match(output)
}

/// The files that a check executes: each command's program, or the script given to an interpreter.
pub fn scripts(check: &str) -> Vec<RelPath> {
    let script = |command: &str| {
        let words = shell_words::split(command).ok()?;
        let mut words = words.iter().skip_while(|word| word.contains('='));
        let program = words.next()?;
        let is_interpreter =
            pattern!(r"(?:^|/)(?:python[0-9.]*|node|deno|(?:ba|da|z)?sh|ruby|perl|php)$").is_match(program);
        RelPath::parse(if is_interpreter {
            words.take_while(|word| !matches!(word.as_str(), "-m" | "-c")).find(|word| !word.starts_with('-'))?
        } else {
            program
        })
        .ok()
    };
    check.split(['&', '|', ';', '\n']).filter_map(script).collect()
}
