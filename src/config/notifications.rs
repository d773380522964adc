//! The keys of `[notify]`.

use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::secrets::{MARKER, Secrets};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifyConfig {
    pub on: Vec<Occasion>,
    pub webhook: Option<Webhook>,
    /// The variable that holds the URL. It goes before `webhook`.
    pub webhook_env: Option<String>,
    pub command: Option<String>,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Done,
    Failed,
    Question,
    Paused,
    Backoff,
    HeldUp,
}

impl Default for NotifyConfig {
    fn default() -> Self {
        Self {
            on: vec![Occasion::Done, Occasion::Failed, Occasion::Question, Occasion::Backoff, Occasion::HeldUp],
            webhook: None,
            webhook_env: None,
            command: None,
            timeout: Duration::from_secs(5),
        }
    }
}

/// Whoever knows the URL can post to it, so only its origin is ever shown.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Webhook(pub Url);

impl TryFrom<String> for Webhook {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("the webhook must be a URL that starts with https:// or http://")
    }
}

impl From<Webhook> for String {
    fn from(Webhook(url): Webhook) -> Self {
        format!("{}/{MARKER}", url.origin().ascii_serialization())
    }
}

impl std::fmt::Debug for Webhook {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&String::from(self.clone()))
    }
}

impl Settings {
    pub fn webhook(&self) -> Result<Option<Webhook>, String> {
        let Some(name) = &self.config.notify.webhook_env else { return Ok(self.config.notify.webhook.clone()) };
        let text = self.environment.non_empty(name).ok_or("the variable that notify.webhook_env names is not set")?;
        Ok(Some(text.try_into()?))
    }

    /// `secrets`, and the webhook's URL.
    pub(super) fn with_webhook(&self, mut secrets: Secrets) -> Secrets {
        self.webhook().into_iter().flatten().for_each(|Webhook(url)| secrets.add(url.as_str()));
        secrets
    }
}
