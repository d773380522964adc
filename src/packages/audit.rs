//! The audit tools: how each is called, and what its report says. Only a report counts, never an exit status.

use std::collections::BTreeSet;

use serde_json::Value;
use shell_words::{join, quote};

use super::declared::items;
use super::project::{folder_of, within};
use super::{Manager, Pin};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Advisory {
    pub package: String,
    pub id: String,
}

#[derive(Default)]
pub struct Report {
    pub advisories: BTreeSet<Advisory>,
    /// The packages that the tool could not look up.
    pub skipped: Vec<String>,
}

/// The places to look for the tool, best first. `cargo audit` could be an alias that the project defines.
pub fn programs(manager: Manager) -> &'static [&'static str] {
    match manager {
        Manager::Uv | Manager::Pip => &["pip-audit", ".venv/bin/pip-audit", "venv/bin/pip-audit"],
        Manager::Cargo => &["cargo-audit"],
        Manager::Npm => &["npm"],
    }
}

/// The audit as the command rules know it.
pub fn command(manager: Manager) -> &'static str {
    match manager {
        Manager::Uv | Manager::Pip => "pip-audit",
        Manager::Cargo => "cargo audit",
        Manager::Npm => "npm audit",
    }
}

/// Each prints one report. pip-audit is given `pins`; the others read the lock file.
pub fn scripts(manager: Manager, program: &str, lock_file: &str, pins: &BTreeSet<Pin>) -> Vec<String> {
    let arguments = match manager {
        Manager::Cargo => r#"audit --json --db "$TMPDIR/advisory-db""#,
        // Offline, npm reports that it found nothing.
        Manager::Npm => "audit --json --package-lock-only --include=dev --no-offline",
        Manager::Uv | Manager::Pip => return batches(pins).iter().map(|pins| pip_audit(program, pins)).collect(),
    };
    vec![within(folder_of(lock_file), &format!("{program} {arguments}"))]
}

fn pip_audit(program: &str, pins: &[String]) -> String {
    let (list, options) = (r#""$TMPDIR/audited.txt""#, "--no-deps --disable-pip -f json --progress-spinner off");
    format!(r"printf '%s\n' {} > {list} && {} -r {list} {options}", join(pins), quote(program))
}

/// pip-audit takes one version of a package at a time, and uv may lock several.
fn batches(pins: &BTreeSet<Pin>) -> Vec<Vec<String>> {
    let pins: Vec<&Pin> = pins.iter().collect();
    let packages: Vec<&[&Pin]> = pins.chunk_by(|a, b| a.0 == b.0).collect();
    let batch = |round| packages.iter().filter_map(move |versions| versions.get(round));
    let batches = (0..).map(|round: usize| batch(round).map(|(name, version)| format!("{name}=={version}")).collect());
    batches.take_while(|batch: &Vec<String>| !batch.is_empty()).collect()
}

impl Report {
    /// `None` if `json` is no report, as when the database was out of reach.
    pub fn read(&mut self, manager: Manager, json: &[u8]) -> Option<()> {
        let json: Value = serde_json::from_slice(json).ok()?;
        let text = |value: &Value| value.as_str().unwrap_or("unnamed").to_owned();
        let advisory = |package, id| Advisory { package: text(package), id: text(id) };
        match manager {
            Manager::Uv | Manager::Pip => {
                for package in json["dependencies"].as_array().filter(|packages| !packages.is_empty())? {
                    self.advisories.extend(items(&package["vulns"]).map(|one| advisory(&package["name"], &one["id"])));
                    self.skipped.extend((!package["vulns"].is_array()).then(|| text(&package["name"])));
                }
            }
            Manager::Cargo => {
                // Told not to fetch, it finds nothing in an empty database.
                json["database"]["advisory-count"].as_u64().filter(|count| *count > 0)?;
                let found = json["vulnerabilities"]["list"].as_array()?.iter();
                self.advisories.extend(found.map(|one| advisory(&one["package"]["name"], &one["advisory"]["id"])));
            }
            Manager::Npm => {
                // A cause that is only a name points to another entry.
                let causes = json["vulnerabilities"].as_object()?.values().flat_map(|package| items(&package["via"]));
                let found = causes.filter(|cause| cause.is_object());
                self.advisories.extend(found.map(|one| advisory(&one["name"], &one["url"])));
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_versions_of_a_package_are_audited_apart() {
        let pins = [("a", "1"), ("a", "2"), ("b", "1")].map(|(name, version)| (name.into(), version.into()));
        assert_eq!(batches(&pins.into()), [vec!["a==1", "b==1"], vec!["a==2"]]);
    }
}
