//! A model that has been chosen, and the profile and window that follow from what is known of it.

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};

use super::api::parse_url;
use super::{Api, ModelConfig, Profile, ProfileChoice, Provider, is_loopback};
use crate::text::pattern;

/// Models of up to this many billion parameters get the small profile.
const SMALL_MODEL_BILLIONS: f32 = 14.0;
/// A smaller window has no room for the tools' descriptions and a few of their results.
const LEAST_LARGE_WINDOW: u32 = 8192;

#[derive(Debug, Clone)]
pub struct ModelChoice {
    pub name: String,
    pub source: Source,
    /// Where the choice came from, in words.
    pub origin: &'static str,
    pub api: Api,
    /// Otherwise `api` is a first try, and the endpoint may turn out to want another.
    pub is_api_certain: bool,
    /// The provider whose variables are used, or else whose host it is.
    pub provider: Option<&'static Provider>,
    pub capabilities: Capabilities,
    pub config: ModelConfig,
}

/// What a local server says of a model.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Capabilities {
    pub window: Option<u32>,
    pub takes_tools: Option<bool>,
    pub billions: Option<f32>,
}

#[derive(Debug, Clone)]
pub enum Source {
    Endpoint { url: Url, key: Option<ApiKey> },
    Embedded,
    Agent(std::sync::Arc<super::OutsideAgent>),
}

#[derive(Debug, Clone)]
pub struct ApiKey {
    pub value: SecretString,
    pub variable: String,
}

impl ApiKey {
    pub fn expose(&self) -> &str {
        self.value.expose_secret()
    }
}

impl ModelChoice {
    pub(super) fn new(name: String, source: Source, origin: &'static str, config: ModelConfig) -> Self {
        let capabilities = Capabilities::default();
        Self { name, source, origin, api: Api::Chat, is_api_certain: false, provider: None, capabilities, config }
    }

    pub fn is_agent(&self) -> bool {
        matches!(self.source, Source::Agent(_))
    }

    /// With the reason, in words.
    pub fn profile(&self) -> (Profile, String) {
        let (profile, reason) = match (self.config.profile, &self.source, self.capabilities.window) {
            (_, Source::Agent(_), _) => (Profile::Large, "as an agent"),
            (ProfileChoice::Small, ..) => (Profile::Small, "as configured"),
            (ProfileChoice::Large, ..) => (Profile::Large, "as configured"),
            (_, Source::Embedded, _) => (Profile::Small, "as the embedded model"),
            (.., Some(window)) if window < LEAST_LARGE_WINDOW => {
                return (Profile::Small, format!("since its server gives it a window of only {window} tokens"));
            }
            (_, Source::Endpoint { url, .. }, _) => self.guess_profile(url),
        };
        (profile, reason.to_owned())
    }

    pub fn context_tokens(&self) -> u32 {
        let known = self.config.context_tokens.into_iter().chain(self.capabilities.window).min();
        known.unwrap_or_else(|| match self.profile().0 {
            Profile::Small => 4096,
            // It reads for itself, and a plain command's prompt has to fit in one argument.
            _ if self.is_agent() => 40_000,
            Profile::Large => 100_000,
        })
    }

    fn guess_profile(&self, url: &Url) -> (Profile, &'static str) {
        let (name, Capabilities { takes_tools, billions, .. }) = (self.name.to_lowercase(), self.capabilities);
        let named = billions_in(&name).map(|size| (size, "by the size in its name"));
        let is_one_of = |families: &[&str]| families.iter().any(|family| name.contains(family));
        // A model that is sold as 14B has nearly 15.
        match named.or(billions.map(|size| (size.floor(), "by the size that its server reports"))) {
            Some((size, reason)) if size <= SMALL_MODEL_BILLIONS => (Profile::Small, reason),
            _ if takes_tools == Some(false) => (Profile::Small, "since its server has no tool calls for it"),
            Some((_, reason)) => (Profile::Large, reason),
            None if is_one_of(&["smollm", "tinyllama", "phi-", "phi3", "phi4"]) => (Profile::Small, "by its family"),
            None if takes_tools == Some(true) => (Profile::Large, "since its server has tool calls for it"),
            None if is_loopback(url)
                && is_one_of(&["llama", "qwen", "mistral", "gemma", "granite", "coder", "deepseek-r1", ".gguf"]) =>
            {
                (Profile::Small, "as an open model served locally")
            }
            None => (Profile::Large, "since nothing shows that the model is small"),
        }
    }
}

fn billions_in(name: &str) -> Option<f32> {
    let size = pattern!(r"(?:^|[^a-z0-9.])([0-9]+(?:\.[0-9]+)?)([bm])(?:$|[^a-z])");
    let (_, [number, unit]) = size.captures(name)?.extract();
    // "1m" in a name is a context length, not a size.
    let count = number.parse::<f32>().ok().filter(|&count| unit == "b" || count > 50.0)?;
    Some(if unit == "m" { count / 1000.0 } else { count })
}

impl std::fmt::Display for ModelChoice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.source.url() {
            Some(url) => write!(formatter, "{} at {url} (from {})", self.name, self.origin),
            None if self.is_agent() => write!(formatter, "the agent {} (from {})", self.name, self.origin),
            None => write!(formatter, "{}, embedded ({})", self.name, self.origin),
        }
    }
}

impl ModelConfig {
    /// `base_url` as it may be shown.
    pub fn public_url(&self) -> Option<String> {
        Source::Endpoint { url: parse_url(self.base_url.as_ref()?, "").ok()?, key: None }.url()
    }
}

impl Source {
    /// Leaves out the credentials and query, which may hold a key.
    pub fn url(&self) -> Option<String> {
        let Source::Endpoint { url, .. } = self else { return None };
        Some(format!("{}{}", url.origin().ascii_serialization(), url.path()))
    }
}
