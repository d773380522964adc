//! However a worker adds a package, it is locked by the project's own manager, and audited.

mod audit;
mod lock;
mod unrecorded;

use super::environment::Environment;
use crate::checklist::{Task, TaskId};
use crate::engine::work_area::Attempt;
use crate::error::{Refusable, Result, refuse};
use crate::packages::{self, Additions, Project, requirements};
use crate::path::RelPath;
use crate::run::Change;
use crate::sandbox::{Job, Outcome};
use crate::text::{clip, title};
use crate::workspace::FileEdit;

/// The work on one attempt's packages.
pub struct Packages<'p, 'e> {
    environment: &'p Environment<'p>,
    attempt: &'p mut Attempt<'e>,
    task: Option<TaskId>,
    /// The user's `setup` command has had the network for this change, and installing is left to it.
    is_set_up: bool,
    /// Whatever could not be verified.
    warnings: Vec<String>,
}

impl Environment<'_> {
    /// The gate's layer. It runs no command unless the change adds a dependency.
    pub fn package_objection(&self, attempt: &mut Attempt, task: TaskId) -> Result<Option<String>> {
        let is_set_up = self.settings.config.setup.as_ref().is_some_and(|script| !script.is_empty());
        let mut packages = Packages { environment: self, attempt, task: Some(task), is_set_up, warnings: Vec::new() };
        packages.record_installs()?;
        let earlier = packages.attempt.changes();
        if let Err(setback) = packages.vet() {
            return setback.refusal().map(Some);
        }
        packages.warnings.into_iter().try_for_each(|warning| self.log.warn(warning))?;
        if let Err(setback) = self.install_for_change(attempt, task) {
            return setback.refusal().map(Some);
        }
        if attempt.changes() == earlier { Ok(None) } else { self.set_up(attempt) }
    }

    /// Lossy, since a lock file that is not text still tells by being there.
    fn package_file(&self, path: &str) -> Option<String> {
        let path = RelPath::parse(path).ok().filter(|path| self.workspace.exists(path))?;
        Some(crate::text::decode(&self.workspace.read(&path).unwrap_or_default(), None).text.into_owned())
    }

    /// Gives what the worker is told.
    pub fn add_packages(
        &self,
        attempt: &mut Attempt,
        task: Option<&Task>,
        names: &[String],
        dev: bool,
    ) -> Refusable<String> {
        let (earlier, installed, file) = (attempt.changes(), attempt.installed_count(), task.and_then(Task::path));
        let task = task.map(|task| task.id);
        let mut packages = Packages { environment: self, attempt, task, is_set_up: false, warnings: Vec::new() };
        let project = match packages.add(file.as_ref(), names, dev) {
            Ok(project) => project,
            Err(setback) => {
                let problem = setback.refusal()?;
                packages.attempt.go_back_to(&earlier, true)?;
                packages.attempt.uninstall_after(installed)?;
                return refuse(format!("{problem}\nNothing was added."));
            }
        };
        self.follow_interpreter()?;
        let news = match (packages.attempt.changes() == earlier, &packages.warnings[..]) {
            (true, _) => "It listed them already, so it is unchanged.".to_owned(),
            (false, []) => "They are locked, and bring no new advisory.".to_owned(),
            (false, warnings) => format!("Warning: {}", warnings.join("\n")),
        };
        let advice = match project.manager {
            packages::Manager::Npm => " Install scripts were not run; `npm rebuild` runs them.",
            packages::Manager::Cargo => "",
            _ => " Use the Python of the project's virtual environment, where it has one.",
        };
        Ok(format!("{} lists {}.{advice} {news}", project.manifest(), names.join(", ")))
    }
}

impl Packages<'_, '_> {
    fn add(&mut self, file: Option<&RelPath>, names: &[String], dev: bool) -> Refusable<Project> {
        let Environment { workspace, .. } = self.environment;
        let sources = workspace.files();
        if let Some((path, text)) = packages::first_manifest(file, &sources) {
            self.attempt.hold();
            self.attempt.write(&workspace.stage(&[FileEdit::Write { path, base: None, content: text.into() }])?)?;
        }
        let project = Project::around(file, dev, &|path| self.environment.package_file(path))?;
        project.manager.validate(names)?;
        match project.add_script(names, dev) {
            Some(script) => require_pass(&script, &self.run_permitted(&script, "")?)?,
            None => self.rewrite(&project.manifest(), |text| requirements::with(text, names))?,
        }
        self.vet().map(|()| project)
    }

    fn vet(&mut self) -> Refusable<()> {
        for (project, added) in self.additions()? {
            if let Some(locked) = self.lock(&project, &added)? {
                self.audit(&project, &locked)?;
            }
        }
        Ok(())
    }

    fn additions(&mut self) -> Result<Additions> {
        let (environment, mut additions) = (self.environment, Additions::new());
        for Change { path, before, after } in self.attempt.changes() {
            if !path.is_manifest() || path.is_test() {
                continue;
            }
            let text = |entry: &Option<_>| environment.workspace.text_of(entry.as_ref());
            let Some(after) = text(&after)? else {
                self.warnings.push(format!("{path} cannot be read as text, so it is not audited"));
                continue;
            };
            let added = packages::added(&path, &text(&before)?.unwrap_or_default(), &after);
            match (!added.is_empty()).then(|| Project::of(&path, &|path| environment.package_file(path))) {
                Some(Ok(project)) => additions.entry(project).or_default().extend(added),
                Some(Err(why)) => self.warn_unlocked(&added, &format!("{path}: {why}")),
                None => {}
            }
        }
        Ok(additions)
    }

    fn warn_unlocked(&mut self, added: &[String], why: &str) {
        self.warnings.push(format!("not locked and not audited: {} ({why})", names_in_a_line(added)));
    }

    /// `remark` is for the person who is asked. A permission holds for the script and remark together.
    fn run_permitted(&mut self, script: &str, remark: &str) -> Refusable<Outcome> {
        let class = self.environment.questions.class_of(script);
        let network = self.environment.questions.ask_permission(self.task, &format!("{script}{remark}"), class)?;
        self.run(script, network)
    }

    fn run(&mut self, script: &str, network: bool) -> Refusable<Outcome> {
        Ok(self.attempt.tool(Job { script, network, ..Job::default() }, RelPath::is_manifest)?)
    }

    fn rewrite(&mut self, file: &str, change: impl FnOnce(&str) -> String) -> Refusable<()> {
        self.attempt.hold();
        let workspace = &self.environment.workspace;
        let unreadable = || format!("{file} cannot be read as text");
        let path = workspace.resolve(file)?;
        let base = workspace.read(&path).ok_or_else(unreadable)?;
        let saved = crate::edit::TextFile::decode(&base).ok_or_else(unreadable)?;
        let edit = FileEdit::Write { path, content: saved.encode(&change(&saved.text))?, base: Some(base) };
        Ok(self.attempt.write(&workspace.stage(&[edit])?)?)
    }
}

pub fn require_pass(script: &str, outcome: &Outcome) -> Result<(), String> {
    outcome.passed().then_some(()).ok_or_else(|| format!("`{script}` fails:\n{}", clip(&outcome.report(), 3000)))
}

pub fn names_in_a_line(names: &[String]) -> String {
    title(&names.join(", "), 400)
}
