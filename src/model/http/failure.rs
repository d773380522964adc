//! What went wrong with a request, and what to do about it. Status and code decide, not wording,
//! except for a context overflow, which has no code of its own.

use std::time::Duration;

use async_openai::error::OpenAIError;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::config::{ModelChoice, Source};
use crate::error::{Error, Kind};
use crate::net::root_cause;
use crate::text::{pattern, title};

#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    #[error("{status}: {}", title(message, 300))]
    Refused { status: u16, code: String, message: String, retry_after: Option<Duration> },
    #[error("{0}")]
    Broken(String),
    #[error("the reply was empty")]
    Empty,
    #[error("the model reached its reply cap before it began to answer")]
    CapSpent,
    #[error("the model's chat template has no place for tools")]
    ToolsDropped,
    #[error("the endpoint read only {read} tokens of a prompt of about {sent}")]
    Truncated { read: u32, sent: u32 },
}

pub enum Remedy {
    Retry { after: Option<Duration> },
    Stop(Error),
}

impl Failure {
    pub fn refusal(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let error = outer.get("error").unwrap_or(outer);
        let message = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        let words = |keys: &[&str]| keys.iter().filter_map(|key| error[key].as_str()).collect::<Vec<_>>().join(" ");
        let retry_after = headers.get(RETRY_AFTER).and_then(|value| parse_retry_after(value.to_str().ok()?));
        Self::Refused { status, code: words(&["code", "type", "param"]), message: message.to_owned(), retry_after }
    }

    pub fn remedy(&self, choice: &ModelChoice) -> Remedy {
        let (status, code, retry_after) = match self {
            Self::Refused { status, code, retry_after, .. } => (status, code, retry_after),
            Self::Broken(_) | Self::Empty | Self::ToolsDropped => return Remedy::Retry { after: None },
            Self::Truncated { .. } => return Remedy::Stop(too_long(self)),
            Self::CapSpent => {
                let error = Error::failed(format!("{self}, and the cap can be raised no further"));
                return Remedy::Stop(
                    error.hint("turn the model's thinking down at its server, or choose another model"),
                );
            }
        };
        let place = format!("{self} from {}", choice.source.url().unwrap_or_default());
        Remedy::Stop(match status {
            _ if *status == 402 || code.contains("insufficient_quota") => {
                Error::paused(format!("the account has no credit or quota left ({place})"))
                    .hint("add credit or choose another model, then run `loopwright resume`")
            }
            401 | 403 => Error::usage(format!("the endpoint refused the key ({place})")).hint(match &choice.source {
                Source::Endpoint { key: Some(key), .. } => format!("the key came from {}", key.variable),
                _ => "no key was sent; set LLM_API_KEY, or `api_key_env` under [model]".to_owned(),
            }),
            _ if self.is_overflow() => too_long(place),
            200 | 408 | 409 | 425 | 429 | 500.. => return Remedy::Retry { after: *retry_after },
            _ => Error::usage(format!("the endpoint refused the request for the model {:?} ({place})", choice.name))
                .hint("check the model's name, and the base URL, which usually ends in /v1"),
        })
    }

    pub fn is_overflow(&self) -> bool {
        let wording = pattern!(concat!(
            r"context[ _-]?(?:length|window|size|limit)|maximum context|n_ctx|too many (?:input )?tokens|reduce the length",
            r"|(?:prompt|input|request)[a-z ]* too (?:long|large)|exceeds? [a-z' ]*(?:context|number of tokens|token limit|maximum length|model len)",
        ));
        matches!(self, Self::Refused { status, code, message, .. }
            if *status == 413 || (*status != 429 && wording.is_match(&format!("{code} {message}").to_lowercase())))
    }
}

pub fn too_long(sign: impl std::fmt::Display) -> Error {
    Error::new(Kind::PromptTooLong, format!("the prompt is too long for the model ({sign})"))
        .hint("give the model a larger context window, or set model.context_tokens to its real one")
}

impl From<OpenAIError> for Failure {
    fn from(error: OpenAIError) -> Self {
        match error {
            OpenAIError::Boxed(boxed) => {
                boxed.downcast::<Failure>().map_or_else(|other| Self::Broken(other.to_string()), |failure| *failure)
            }
            OpenAIError::Reqwest(error) => Self::Broken(root_cause(&error)),
            other => Self::Broken(title(&other.to_string(), 300)),
        }
    }
}

fn parse_retry_after(value: &str) -> Option<Duration> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let delay = match value.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => (chrono::DateTime::parse_from_rfc2822(value).ok()?.to_utc() - chrono::Utc::now())
            .to_std()
            .unwrap_or_default(),
    };
    Some(delay.min(YEAR))
}
