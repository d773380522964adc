//! What the types of the settings cannot say.

use std::time::Duration;

use super::roles::refuse_unknown;
use super::{Config, globs};
use crate::checklist::MAX_JOBS;
use crate::error::{Error, Result};
use crate::question::{Answer, QuestionKind};

const LONGEST_NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);

impl Config {
    pub(super) fn validate(&self) -> Result<()> {
        globs(&self.allow_edit)?;
        globs(&self.snapshots.exclude)?;
        for tool in &self.tools {
            let invalid = |why| Error::usage(format!("the tool {:?} is not valid: {why}", tool.name));
            tool.validate().map_err(|why| invalid(why).hint("mend it under [[tools]] in agent.toml"))?;
        }
        self.commands.validate().map_err(|why| {
            Error::usage(format!("a rule under [commands] is not valid: {why}")).hint(r#"write it like "git push""#)
        })?;
        self.refuse_default_permission()?;
        self.embeddings.validate()?;
        self.validate_servers()?;
        self.validate_jobs()?;
        self.validate_roles()?;
        self.validate_ceilings()?;
        self.validate_money()
    }

    fn refuse_default_permission(&self) -> Result<()> {
        match self.questions.permission.as_ref().map(|rule| Answer::parse(QuestionKind::Permission, &rule.default)) {
            Some(Answer::Yes | Answer::All) => {
                Err(Error::usage("questions.permission.default cannot grant a permission")
                    .hint("list the commands under `allow` or `network` in [commands] instead"))
            }
            _ => Ok(()),
        }
    }

    fn validate_ceilings(&self) -> Result<()> {
        let refuse = |key, most: String| Err(Error::usage(format!("{key} may be {most} at most")).hint("lower it"));
        if self.limits.jobs.get() > MAX_JOBS {
            return refuse("limits.jobs", MAX_JOBS.to_string());
        }
        if self.notify.timeout > LONGEST_NOTIFY_TIMEOUT {
            return refuse("notify.timeout", format!("{LONGEST_NOTIFY_TIMEOUT:?}"));
        }
        Ok(())
    }

    fn validate_roles(&self) -> Result<()> {
        refuse_unknown("roles", self.roles.keys())?;
        refuse_unknown("routing.roles", self.routing.roles.keys())?;
        refuse_unknown("budget.role_tokens", self.budget.role_tokens.keys())?;
        match self.roles.iter().find(|(_, role)| role.temperature.is_some_and(|value| !(0.0..=2.0).contains(&value))) {
            Some((role, _)) => {
                Err(Error::usage(format!("roles.{role}.temperature is out of range")).hint("give a number from 0 to 2"))
            }
            None => Ok(()),
        }
    }

    fn validate_money(&self) -> Result<()> {
        let named = self.models.iter().map(|(label, model)| (format!("models.{label}"), model));
        let models: Vec<_> = named.chain([("model".to_owned(), &self.model)]).collect();
        for (table, model) in &models {
            require_amount(&format!("{table}.input_price"), model.input_price)?;
            require_amount(&format!("{table}.output_price"), model.output_price)?;
            require_amount(&format!("{table}.cached_input_price"), model.cached_input_price)?;
        }
        for (key, amount) in [("budget.run_cost", self.budget.run_cost), ("budget.day_cost", self.budget.day_cost)] {
            require_amount(key, amount)?;
            if amount.is_some() && models.iter().all(|(_, model)| !model.has_price()) {
                return Err(Error::usage(format!("{key} cannot be kept, since no model has a price"))
                    .hint("set `input_price` and `output_price`, per million tokens, on the model"));
            }
        }
        Ok(())
    }
}

fn require_amount(key: &str, amount: Option<f64>) -> Result<()> {
    if amount.is_none_or(|amount| amount.is_finite() && amount.is_sign_positive()) {
        return Ok(());
    }
    Err(Error::usage(format!("{key} is not an amount of money")).hint("give a number that is zero or more"))
}
