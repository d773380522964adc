//! The APIs in which a model can be spoken to, and how a base URL is read for each.

use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::pattern;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenAI's chat completions, which nearly every server has.
    #[default]
    Chat,
    Responses,
    Messages,
    Gemini,
}

/// How hard a model thinks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

const ROUTES: [(&str, Api); 3] =
    [("/chat/completions", Api::Chat), ("/responses", Api::Responses), ("/messages", Api::Messages)];

/// A base URL as it was written.
#[derive(Debug, Clone)]
pub(super) struct BaseUrl {
    url: Url,
    /// The API whose route the URL ended in.
    pub spelled_api: Option<Api>,
}

impl BaseUrl {
    pub fn parse(given: &str, origin: &str) -> Result<Self> {
        let mut url =
            Url::parse(given.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::usage(format!("the base URL from {origin} is not an http or https address"))
                    .hint("write it like http://localhost:11434/v1")
            })?;
        let path = url.path().trim_end_matches('/').to_owned();
        let route = ROUTES.iter().find_map(|(route, api)| Some((path.strip_suffix(route)?, *api)));
        url.set_path(route.map_or(&path, |(base, _)| base));
        Ok(Self { url, spelled_api: route.map(|(_, api)| api) })
    }

    /// Anthropic's and Google's SDKs add the version to a base URL, and OpenAI's expects it there.
    pub fn for_api(&self, api: Api) -> Url {
        let (mut url, path) = (self.url.clone(), self.url.path().trim_end_matches('/'));
        let is_whole = self.spelled_api.is_some() || pattern!(r"/v[0-9]+(?:alpha|beta)?$").is_match(path);
        let version = match api {
            Api::Gemini | Api::Messages if !is_whole => "/v1",
            _ if path.is_empty() => "/v1",
            _ => "",
        };
        url.set_path(&format!("{path}{version}"));
        url
    }
}

pub(super) fn parse_url(given: &str, origin: &str) -> Result<Url> {
    Ok(BaseUrl::parse(given, origin)?.for_api(Api::Chat))
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback_host)
}

pub fn is_loopback_host(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}
