//! Locks what a change adds: without the network if that is enough, and else under the command rules.

use std::collections::BTreeSet;

use super::{Packages, names_in_a_line, require_pass};
use crate::error::{Refusable, Result, unless_refused};
use crate::packages::requirements::{self, Versions};
use crate::packages::{self, Manager, Pin, Project};
use crate::rules::Class;
use crate::sandbox::{Exit, Outcome};

/// Begins the remark that tells the user what a download is for.
const ADDS: &str = "  # adds ";
/// As a shell reports a missing program.
const NOT_FOUND: Exit = Exit::Code(127);

/// The pins are those of a Python project, before and after the change.
pub struct Locked {
    pub file: String,
    pub before: BTreeSet<Pin>,
    pub after: BTreeSet<Pin>,
}

impl Packages<'_, '_> {
    /// `None`, with a warning, where nothing can be locked.
    pub fn lock(&mut self, project: &Project, added: &[String]) -> Refusable<Option<Locked>> {
        if project.manager == Manager::Pip {
            return self.pin(project, added);
        }
        let environment = self.environment;
        let read = &|path: &str| environment.package_file(path);
        let offline = self.run_permitted(&project.lock_script(true, read), "")?;
        if !offline.passed() && !self.download(project, added, &offline)? {
            return Ok(None);
        }
        let Some(file) = project.lock_file(read) else {
            self.warn_unlocked(added, "the manager is set to write no lock file");
            return Ok(None);
        };
        let mut elsewhere = added.to_vec();
        elsewhere.retain(|entry| crate::text::pattern!(r"://|\b(?:git@|github:|file:)").is_match(entry));
        if !elsewhere.is_empty() {
            self.warnings.push(format!("not audited: {} (it comes from no registry)", names_in_a_line(&elsewhere)));
        }
        let before = packages::pins(&self.text_before(&file)?);
        Ok(Some(Locked { before, after: packages::pins(&read(&file).unwrap_or_default()), file }))
    }

    /// False, with a warning, where that is not for Loopwright to do. `offline` is the try that failed.
    fn download(&mut self, project: &Project, added: &[String], offline: &Outcome) -> Refusable<bool> {
        if offline.exit == NOT_FOUND {
            self.warn_unlocked(added, "the project's package manager is not installed");
        } else if self.is_set_up {
            self.warn_unlocked(added, "`setup` has not installed it where the project's manager looks");
        } else {
            let script = project.lock_script(false, &|path| self.environment.package_file(path));
            let remark = format!("{ADDS}{}", names_in_a_line(added));
            let outcome = match self.environment.questions.class_of(&script) {
                Class::Ask { network, .. } if self.were_allowed(project, added) => self.run(&script, network)?,
                _ => self.run_permitted(&script, &remark)?,
            };
            require_pass(&script, &outcome)?;
            return Ok(true);
        }
        Ok(false)
    }

    /// A try that is made again, or that has pinned a version meanwhile, needs no second yes.
    fn were_allowed(&self, project: &Project, added: &[String]) -> bool {
        let permits = self.environment.record.state().permits;
        let granted = permits.iter().filter(|permit| (permit.allowed, permit.network) == (Some(true), Some(true)));
        let remarks = granted.filter_map(|permit| permit.script.split_once(ADDS));
        let of_this_file =
            remarks.filter(|(script, _)| project.manager == Manager::Pip && script.contains(&project.manifest()));
        let allowed: BTreeSet<&str> = of_this_file.flat_map(|(_, names)| names.split(", ")).collect();
        let is_allowed = |entry: &String| {
            allowed.contains(entry.as_str())
                || (requirements::is_plain(entry) && allowed.contains(requirements::name(entry).as_str()))
        };
        added.iter().all(is_allowed)
    }

    fn pin(&mut self, project: &Project, added: &[String]) -> Refusable<Option<Locked>> {
        let (plain, others): (Vec<String>, _) = added.iter().cloned().partition(|line| requirements::is_plain(line));
        if !others.is_empty() {
            self.warn_unlocked(&others, "only a package's name and version can be pinned");
        }
        if plain.is_empty() {
            return Ok(None);
        }
        let mut found = self.look_up(project, &plain)?;
        if !found.passed() {
            if !self.download(project, added, &found)? {
                return Ok(None);
            }
            found = self.look_up(project, &plain)?;
        }
        require_pass("pip install --dry-run", &found)?;
        let after = requirements::installed(&found.output);
        let mut absent = plain.clone();
        absent.retain(|line| !after.contains_key(&requirements::name(line)));
        if !absent.is_empty() {
            self.warn_unlocked(&absent, "pip does not install it here");
        }
        let file = project.manifest();
        let before = self.versions_before(project)?.into_iter().collect();
        self.rewrite(&file, |text| requirements::pin(text, &plain, &after))?;
        Ok(Some(Locked { file, before, after: after.into_iter().collect() }))
    }

    /// What the old file pinned, and what is installed for the lines that it still has.
    fn versions_before(&mut self, project: &Project) -> Result<Versions> {
        let old = self.text_before(&project.manifest())?;
        let new = self.environment.package_file(&project.manifest()).unwrap_or_default();
        let still: BTreeSet<&str> = requirements::lines(&new).filter(|line| requirements::is_plain(line)).collect();
        let kept: Vec<String> = requirements::lines(&old).filter(|line| still.contains(line)).map(Into::into).collect();
        let found = if kept.is_empty() { None } else { unless_refused(self.look_up(project, &kept))? };
        let installed = found.map(|found| requirements::installed(&found.output)).unwrap_or_default();
        Ok(installed.into_iter().chain(requirements::pinned(&old)).collect())
    }

    fn look_up(&mut self, project: &Project, lines: &[String]) -> Refusable<Outcome> {
        self.run_permitted(&project.installed_script(lines, &|path| self.environment.package_file(path)), "")
    }

    fn text_before(&self, file: &str) -> Result<String> {
        let text = match self.attempt.changes().iter().find(|change| change.path.as_str() == file) {
            Some(change) => self.environment.workspace.text_of(change.before.as_ref())?,
            None => self.environment.package_file(file),
        };
        Ok(text.unwrap_or_default())
    }
}
