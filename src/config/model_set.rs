//! All the models of a run, and the one profile that they share.

use super::api::BaseUrl;
use super::{ModelChoice, ModelConfig, Profile, ProfileChoice, Provider, Settings, Tier};
use crate::error::{Error, Result};

/// The label of the model that `[model]`, the flags or the environment give.
const DEFAULT_LABEL: &str = "default";

#[derive(Debug, Clone)]
pub struct NamedModel {
    pub label: String,
    pub tier: Tier,
    pub choice: ModelChoice,
}

pub struct ModelSet {
    /// Never empty.
    pub models: Vec<NamedModel>,
    /// The position of the model that writes the code for an ordinary task.
    lead: usize,
    configured_profile: ProfileChoice,
}

impl Settings {
    pub fn model_set(&self) -> Result<ModelSet> {
        let models: Vec<NamedModel> = self.each_model().into_iter().map(|(_, model)| model).collect::<Result<_>>()?;
        if self.overrides.agent.is_none() {
            self.config.routing.validate(&models)?;
        }
        let lead = self.config.routing.prefer(&models, "code_writer", None, 0).order[0];
        let mut model_set = ModelSet { models, lead, configured_profile: self.config.model.profile };
        if let Some(name) = self.overrides.model.as_ref().filter(|_| !self.has_default_model()) {
            self.narrow(&mut model_set, name)?;
        }
        Ok(model_set)
    }

    /// By label. A fault in one does not hide the others.
    pub fn each_model(&self) -> Vec<(&str, Result<NamedModel>)> {
        let default = self.has_default_model().then(|| (DEFAULT_LABEL, self.model()));
        let named = self
            .config
            .models
            .iter()
            .filter(|_| self.overrides.agent.is_none())
            .map(|(label, config)| (label.as_str(), self.named_model(label, config)));
        let labelled = |label: &str, choice: ModelChoice| NamedModel {
            label: label.to_owned(),
            tier: choice.config.tier.or(Tier::named(label)).unwrap_or(Tier::Balanced),
            choice,
        };
        default.into_iter().chain(named).map(|(label, choice)| (label, choice.map(|it| labelled(label, it)))).collect()
    }

    pub fn has_default_model(&self) -> bool {
        self.config.models.is_empty() || self.names_default_model()
    }

    /// Whether any model would be reached through the provider's variables.
    pub(super) fn uses(&self, provider: &Provider) -> bool {
        let narrowed = self.model_set().into_iter().flat_map(|set| set.models);
        let mut models = self.each_model().into_iter().filter_map(|(_, model)| model.ok()).chain(narrowed);
        models.any(|model| model.choice.provider == Some(provider))
    }

    fn named_model(&self, label: &str, config: &ModelConfig) -> Result<ModelChoice> {
        let table = format!("[models.{label}]");
        let name = config.name.as_deref().unwrap_or_default();
        match (&config.base_url, Provider::named_in(name)) {
            _ if let Some(agent) = &config.agent => self.outside_agent(agent, "agent.toml", config),
            (Some(url), _) if !name.trim().is_empty() => {
                let key = config.api_key_env.as_deref().map(|variable| self.api_key(variable)).transpose()?;
                Ok(ModelChoice::at(&BaseUrl::parse(url, &table)?, None, name, key, "agent.toml", config.clone()))
            }
            (None, Some(provider)) if config.api_key_env.is_none() => {
                self.at_provider(provider, provider.own_name(name), config.clone())
            }
            _ => Err(Error::usage(format!("{table} is not complete"))
                .hint("give it both `base_url` and `name`, or only a `name` like anthropic/claude-sonnet-5-6")),
        }
    }

    /// `--model` picks one model by its label or name, or else renames the lead.
    fn narrow(&self, set: &mut ModelSet, name: &str) -> Result<()> {
        let is_meant = |NamedModel { label, choice, .. }: &NamedModel| {
            label == name || choice.name == name || choice.config.name.as_deref() == Some(name)
        };
        let known = set.models.iter().position(is_meant);
        let mut model = set.models.swap_remove(known.unwrap_or(set.lead));
        match Provider::named_in(name).filter(|_| model.choice.config.base_url.is_none()) {
            _ if known.is_some() => {}
            Some(provider) => {
                model.choice = self.at_provider(provider, provider.own_name(name), model.choice.config)?
            }
            None => name.clone_into(&mut model.choice.name),
        }
        (set.models, set.lead) = (vec![model], 0);
        Ok(())
    }
}

impl ModelSet {
    pub fn lead(&self) -> &NamedModel {
        &self.models[self.lead]
    }

    /// The profile shapes the workers' prompts above all, so it is the lead's unless `[model]` sets one.
    pub fn profile(&self) -> (Profile, String) {
        let NamedModel { label, choice, .. } = self.lead();
        let (profile, reason) = choice.profile();
        match self.configured_profile {
            _ if choice.is_agent() => (profile, reason),
            ProfileChoice::Small => (Profile::Small, "as configured".to_owned()),
            ProfileChoice::Large => (Profile::Large, "as configured".to_owned()),
            ProfileChoice::Auto if self.models.len() == 1 => (profile, reason),
            ProfileChoice::Auto => (profile, format!("that of {label}, which writes the code, {reason}")),
        }
    }
}

impl std::fmt::Display for ModelSet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let [only] = &self.models[..] {
            return only.choice.fmt(formatter);
        }
        let describe = |model: &NamedModel| format!("{} ({}): {}", model.label, model.tier.name(), model.choice);
        formatter.write_str(&self.models.iter().map(describe).collect::<Vec<_>>().join("; "))
    }
}
