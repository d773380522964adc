//! Installs what the project declares and its check needs, once the user allows that.

use super::environment::Environment;
use crate::ecosystems::{Recipe, recipes};
use crate::error::Result;
use crate::run::Run;
use crate::text::{clip, mentions};

pub const LACKS_PACKAGES: &str = "The project's dependencies are not installed.";

impl Environment<'_> {
    /// Gives how it failed, unless only a lesser part of the project did.
    pub fn install_declared(&self, run: &Run) -> Result<Option<String>> {
        if self.settings.config.setup.is_some() {
            return Ok(None);
        }
        let mut recipes = recipes(&self.workspace);
        let has_check = recipes.iter().any(|recipe| recipe.check.is_some());
        let is_needed = |recipe: &Recipe| match &run.check {
            _ if run.check_is_detected => {
                recipe.check.is_some() || (has_check && run.check.as_ref().is_some_and(|it| it.starts_with("make ")))
            }
            Some(check) => recipe.programs.split_whitespace().any(|program| mentions(check, program)),
            None => false,
        };
        recipes.retain(is_needed);
        let mut scripts = Vec::new();
        for (place, install) in
            recipes.into_iter().enumerate().filter_map(|(place, recipe)| Some((place, recipe.install?)))
        {
            if !self.alone(|attempt| self.probe(attempt, &install))? {
                scripts.push((place, if run.landed().is_empty() { install.script } else { install.update }));
            }
        }
        let shown: Vec<&str> = scripts.iter().map(|(_, script)| script.as_str()).collect();
        if scripts.is_empty()
            || !(self.has_downloaded() || self.questions.ask_to_install(&shown.join("\n"), LACKS_PACKAGES)?)
        {
            return Ok(None);
        }
        for (place, script) in scripts {
            match self.alone(|attempt| self.install(attempt, &script))? {
                Some(failure) if place == 0 => return Ok(Some(failure)),
                failure => failure.map(|failure| self.log.warn(clip(&failure, 1000))).transpose()?,
            };
        }
        Ok(None)
    }
}
