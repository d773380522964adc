//! `[research]`: what may be read from the web. Nothing, until it is turned on.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU16;
use std::time::Duration;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::text::{pattern, title};

const MAX_MB: NonZeroU16 = NonZeroU16::new(4).unwrap();

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResearchConfig {
    pub fetch: bool,
    pub search_url: Option<SearchUrl>,
    pub allow_private: Vec<Place>,
    /// For one answer, both as it is sent and unpacked.
    pub max_mb: NonZeroU16,
    /// For one page or search, from the first name lookup to the finished text.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

impl Default for ResearchConfig {
    fn default() -> Self {
        Self {
            fetch: false,
            search_url: None,
            allow_private: Vec::new(),
            max_mb: MAX_MB,
            timeout: Duration::from_secs(30),
        }
    }
}

/// A service that answers as SearXNG does.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SearchUrl(pub Url);

impl TryFrom<String> for SearchUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let url = Url::parse(&text).ok().filter(is_plain);
        url.map(Self).ok_or("search_url must start with https:// or http://, and hold no user or password")
    }
}

impl From<SearchUrl> for String {
    fn from(SearchUrl(url): SearchUrl) -> Self {
        url.into()
    }
}

/// An entry of `allow_private`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Place {
    Name { name: String, port: Option<u16> },
    Socket(SocketAddr),
    Range(IpNet),
}

impl Place {
    /// The host and port of a URL, and nothing else.
    pub fn of(url: &Url) -> Option<Self> {
        let port = url.port_or_known_default()?;
        Some(match url.host()? {
            Host::Domain(name) => Self::Name { name: name.trim_end_matches('.').to_owned(), port: Some(port) },
            Host::Ipv4(address) => Self::Socket((address, port).into()),
            Host::Ipv6(address) => Self::Socket((address, port).into()),
        })
    }

    fn named(text: &str) -> Option<Self> {
        let found = pattern!(r"^([\w.-]+)(?::([0-9]+))?$").captures(text)?;
        let port = found.get(2).map(|port| port.as_str().parse()).transpose().ok()?;
        // A URL would take `10.1` for an address, which is hardly what was meant.
        let Host::Domain(name) = Host::parse(&found[1]).ok()? else { return None };
        Some(Self::Name { name: name.trim_end_matches('.').to_owned(), port })
    }
}

impl TryFrom<String> for Place {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let address = text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
        let range = address.map(IpNet::from).ok().or_else(|| text.parse().ok());
        let place = range.map(Self::Range).or_else(|| text.parse().ok().map(Self::Socket));
        place.or_else(|| Self::named(&text)).ok_or_else(|| {
            format!("{:?} is not a host, HOST:PORT, an address or a range such as 10.0.0.0/8", title(&text, 80))
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name { name, port: Some(port) } => write!(formatter, "{name}:{port}"),
            Self::Name { name, port: None } => name.fmt(formatter),
            Self::Socket(socket) => socket.fmt(formatter),
            Self::Range(range) => range.fmt(formatter),
        }
    }
}

impl From<Place> for String {
    fn from(place: Place) -> Self {
        place.to_string()
    }
}
