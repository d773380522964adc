//! Which model answers. URL, name and key resolve together, so a key reaches only its own endpoint.

use super::api::{BaseUrl, parse_url};
use super::providers::{OPENAI, PROVIDERS};
use super::{Api, ApiKey, ModelChoice, ModelConfig, Provider, Settings, Source};
use crate::error::{Error, Result};
use crate::secrets::Secrets;
use crate::text::pattern;

pub const DEFAULT_EMBEDDED_MODEL: &str =
    "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF/qwen2.5-coder-1.5b-instruct-q4_k_m.gguf";

/// One of the places that can name an endpoint.
struct Offer {
    origin: &'static str,
    url: Option<String>,
    name: Option<String>,
    key_variable: Option<String>,
}

impl ModelChoice {
    /// `implied` is the API that goes with the variable which gave the URL.
    pub(super) fn at(
        base: &BaseUrl,
        implied: Option<Api>,
        name: &str,
        key: Option<ApiKey>,
        origin: &'static str,
        config: ModelConfig,
    ) -> Self {
        let (stated, host) = (config.api.or(base.spelled_api), Provider::at(&base.for_api(Api::Chat)));
        let certain = stated.or(implied).or(host.map(|host| host.api));
        let (api, name) = (certain.unwrap_or_default(), host.map_or(name, |host| host.own_name(name)));
        let source = Source::Endpoint { url: base.for_api(api), key };
        let choice = Self::new(name.to_owned(), source, origin, config);
        Self { api, is_api_certain: certain.is_some(), provider: host, ..choice }
    }
}

impl Settings {
    pub fn model(&self) -> Result<ModelChoice> {
        let (offers, own) = (self.offers(), &self.config.model);
        let is_overruled = self.overrides.model.is_some() || offers[..2].iter().any(|offer| offer.url.is_some());
        match (&self.overrides.agent, &own.agent) {
            (Some(agent), _) => return self.outside_agent(agent, "--agent", own),
            (_, Some(agent)) if !is_overruled => return self.outside_agent(agent, "agent.toml", own),
            _ => {}
        }
        let named = offers.iter().find_map(|offer| Some((offer, offer.url.as_ref()?)));
        if let Some((chosen, url)) = named {
            return self.at_named_endpoint(&offers, url, chosen.origin);
        }
        let name = self.overrides.model.clone().or_else(|| offers.iter().find_map(|offer| offer.name.clone()));
        let config = self.config.model.clone();
        match self.environment.provider_for(name.as_deref()) {
            Some((provider, name)) => self.at_provider(provider, name, config),
            None => {
                let name = name.unwrap_or(DEFAULT_EMBEDDED_MODEL.to_owned());
                Ok(ModelChoice::new(name, Source::Embedded, "no endpoint is configured", config))
            }
        }
    }

    fn at_named_endpoint(&self, offers: &[Offer], given: &str, origin: &'static str) -> Result<ModelChoice> {
        let (base, environment) = (BaseUrl::parse(given, origin)?, &self.environment);
        let is_same =
            |other: &str, api| BaseUrl::parse(other, "").is_ok_and(|other| other.for_api(api) == base.for_api(api));
        let same_endpoint = || offers.iter().filter(|it| it.url.as_ref().is_some_and(|url| is_same(url, Api::Chat)));
        let without_url = || offers.iter().filter(|offer| offer.url.is_none());
        let provider =
            PROVIDERS.into_iter().find(|it| environment.has_key(it) && is_same(&environment.url_of(it), it.api));

        let name = self.overrides.model.as_deref();
        let name = name.or_else(|| same_endpoint().chain(without_url()).find_map(|offer| offer.name.as_deref()));
        let name = require_name(name.or(provider.map(|provider| provider.default_model)), origin)?;
        // LLM_API_KEY without LLM_BASE_URL was given with no endpoint but the one that the flag names.
        let unbound = without_url().filter(|_| self.overrides.base_url.is_some());
        let key_variable = (same_endpoint().find_map(|offer| offer.key_variable.as_deref()))
            .or(provider.and_then(|provider| self.key_variable_of(provider)))
            .or(unbound.into_iter().find_map(|offer| offer.key_variable.as_deref()));
        let key = key_variable.map(|variable| self.api_key(variable)).transpose()?;

        let mut config = self.config.model.clone();
        if config.base_url.as_ref().is_some_and(|own| parse_url(own, "").ok() != Some(base.for_api(Api::Chat))) {
            // They were written for another server.
            (config.api, config.extra_body) = (None, Default::default());
        }
        let choice = ModelChoice::at(&base, None, name, key, origin, config);
        Ok(ModelChoice { provider: provider.or(choice.provider), ..choice })
    }

    pub(super) fn at_provider(
        &self,
        provider: &'static Provider,
        name: &str,
        config: ModelConfig,
    ) -> Result<ModelChoice> {
        let (origin, name) = (provider.key_variable, require_name(Some(name), provider.key_variable)?);
        if self.environment.get(origin).is_none() {
            return Err(Error::usage(format!("the model {}/{name} needs {origin}, which is not set", provider.name))
                .hint("set it in the environment or in a .env"));
        }
        let base = BaseUrl::parse(&self.environment.url_of(provider), provider.url_variable)?;
        let key = self.key_variable_of(provider).map(|variable| self.api_key(variable)).transpose()?;
        // OPENAI_BASE_URL often leads to a server that has only chat completions.
        let implied = Some(provider.api).filter(|_| *provider != OPENAI);
        let choice = ModelChoice::at(&base, implied, name, key, origin, config);
        let api = if choice.is_api_certain { choice.api } else { provider.api };
        Ok(ModelChoice { api, provider: Some(provider), ..choice })
    }

    fn key_variable_of(&self, provider: &Provider) -> Option<&'static str> {
        Some(provider.key_variable).filter(|key| self.environment.goes_with(key, provider.url_variable))
    }

    /// A provider's key does not count: it may be set for other programs, or for one of the named models.
    pub(super) fn names_default_model(&self) -> bool {
        let names_agent = self.overrides.agent.is_some() || self.config.model.agent.is_some();
        names_agent || self.offers().iter().any(|offer| offer.url.is_some() || offer.name.is_some())
    }

    fn offers(&self) -> [Offer; 3] {
        let (environment, file) = (&self.environment, &self.config.model);
        let llm_key = Some("LLM_API_KEY".to_owned()).filter(|key| environment.get(key).is_some());
        [
            Offer { origin: "--base-url", url: self.overrides.base_url.clone(), name: None, key_variable: None },
            Offer {
                origin: "LLM_BASE_URL",
                url: environment.non_empty("LLM_BASE_URL"),
                name: environment.non_empty("LLM_MODEL_ID"),
                key_variable: llm_key.filter(|key| environment.goes_with(key, "LLM_BASE_URL")),
            },
            Offer {
                origin: "agent.toml",
                url: file.base_url.clone(),
                name: file.name.clone(),
                key_variable: file.api_key_env.clone(),
            },
        ]
    }

    pub(super) fn api_key(&self, variable: &str) -> Result<ApiKey> {
        let problem = match self.environment.get(variable).as_deref().map(str::trim) {
            None => "is not set",
            Some("") => "is set but empty",
            Some(key) if pattern!(r"^\$(?:\{.*\}|\(.*\)|[A-Z_]+)$").is_match(key) => {
                "refers to a variable or a command, which is not expanded"
            }
            Some(key) if !key.chars().all(|c| c.is_ascii_graphic()) => {
                "holds a space, a line break or a character that no key has"
            }
            Some(key) => return Ok(ApiKey { value: key.into(), variable: variable.to_owned() }),
        };
        Err(Error::usage(format!("the API key {variable} {problem}"))
            .hint("set it to the key alone, or remove it if the endpoint needs none"))
    }

    /// Every credential that the settings know of, whether or not this run uses it.
    pub fn secrets(&self) -> Secrets {
        use crate::secrets::{Mask, Presumed};

        let mut secrets = Secrets::default();
        let keys = self.config.models.values().chain([&self.config.model]).flat_map(|model| &model.api_key_env);
        let keys = keys.chain(&self.config.embeddings.api_key_env).map(String::as_str);
        let tokens = [super::GITHUB_TOKENS, super::GITHUB_ENTERPRISE_TOKENS, super::GITEA_TOKENS].concat();
        for name in keys
            .chain(["LLM_API_KEY", "TEMPORAL_API_KEY"])
            .chain(tokens)
            .chain(super::outside_agent::agent_keys().map(|key| -> &str { key }))
            .chain(PROVIDERS.map(|provider| provider.key_variable))
        {
            secrets.insist(Mask::of_credential(name, &self.environment.non_empty(name).unwrap_or_default()));
        }
        for name in PROVIDERS.map(|provider| provider.url_variable).into_iter().chain(["LLM_BASE_URL"]) {
            let url = self.environment.non_empty(name).unwrap_or_default();
            secrets.suppose(Mask::of_variable(name, &url, Presumed::SecretIfRandom));
        }
        let of_agents = self.config.models.values().chain([&self.config.model]).flat_map(|model| &model.agent_env);
        for name in self.config.sandbox.env.iter().chain(of_agents) {
            secrets.suppose(Mask::of_variable(name, &self.environment.get(name).unwrap_or_default(), Presumed::Secret));
        }
        for (name, value) in &self.environment.dotenv {
            secrets.suppose(Mask::of_variable(name, value, Presumed::SecretIfRandom));
        }
        self.with_server_secrets(self.with_webhook(secrets))
    }
}

fn require_name<'n>(name: Option<&'n str>, origin: &str) -> Result<&'n str> {
    name.filter(|name| !name.trim().is_empty()).ok_or_else(|| {
        Error::usage(format!("the endpoint from {origin} has no model name"))
            .hint("give one with --model, LLM_MODEL_ID or `name` under [model]")
    })
}
