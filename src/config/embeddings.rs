//! Where vectors for search come from, if from anywhere.

use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use super::api::parse_url;
use super::{ModelConfig, Settings, Source, minutes};
use crate::error::{Error, Result};

const DEFAULT_EMBEDDED_NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";
const TABLE: &str = "[embeddings]";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingsConfig {
    pub source: EmbeddingsSource,
    pub name: Option<String>,
    #[serde(serialize_with = "without_credentials")]
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub cache_mb: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EmbeddingsSource {
    Off,
    Endpoint,
    Embedded,
}

impl Default for EmbeddingsConfig {
    fn default() -> Self {
        let source = EmbeddingsSource::Off;
        Self { source, name: None, base_url: None, api_key_env: None, timeout: minutes(1), cache_mb: 64 }
    }
}

fn without_credentials<S: Serializer>(url: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    ModelConfig { base_url: url.clone(), ..ModelConfig::default() }.public_url().serialize(serializer)
}

impl EmbeddingsConfig {
    pub fn is_on(&self) -> bool {
        self.source != EmbeddingsSource::Off
    }

    pub fn model_name(&self) -> &str {
        self.name.as_deref().unwrap_or(DEFAULT_EMBEDDED_NAME)
    }

    pub(super) fn validate(&self) -> Result<()> {
        if self.source != EmbeddingsSource::Endpoint {
            return Ok(());
        }
        if self.name.as_ref().is_none_or(|name| name.trim().is_empty()) {
            return Err(Error::usage(format!("{TABLE} names no model"))
                .hint("set `name` to one of the endpoint's embedding models"));
        }
        match &self.base_url {
            Some(url) => parse_url(url, TABLE).map(drop),
            None if self.api_key_env.is_some() => {
                Err(Error::usage(format!("{TABLE} has a key but no endpoint for it"))
                    .hint("give `base_url` too, or remove `api_key_env` to use the run's own endpoint and key"))
            }
            None => Ok(()),
        }
    }
}

impl Settings {
    /// `None` where embeddings are off. The run's key comes along only with the run's own endpoint.
    pub fn embeddings_source(&self) -> Result<Option<Source>> {
        let config = &self.config.embeddings;
        Ok(Some(match (config.source, &config.base_url) {
            (EmbeddingsSource::Off, _) => return Ok(None),
            (EmbeddingsSource::Embedded, _) => Source::Embedded,
            (EmbeddingsSource::Endpoint, Some(url)) => {
                let key = config.api_key_env.as_deref().map(|variable| self.api_key(variable)).transpose()?;
                Source::Endpoint { url: parse_url(url, TABLE)?, key }
            }
            (EmbeddingsSource::Endpoint, None) => match &self.model_set()?.lead().choice.source {
                Source::Embedded | Source::Agent(_) => {
                    return Err(Error::usage("no endpoint is configured").hint(format!("set `base_url` under {TABLE}")));
                }
                own => own.clone(),
            },
        }))
    }
}
