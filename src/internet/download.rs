//! One GET, each hop of which connects only to addresses that the guard has passed.

use std::io::Read;
use std::net::SocketAddr;
use std::num::NonZeroU16;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Response};
use url::Url;

use super::guard;
use crate::config::Place;
use crate::net::{client_builder, read_up_to, root_cause};
use crate::text::title;

const MAX_REDIRECTS: usize = 5;
const USER_AGENT: &str = concat!("loopwright/", env!("CARGO_PKG_VERSION"));
const PROXY_VARIABLES: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

/// The first answer that is no redirect, with its body unread.
pub async fn open(mut url: Url, listed: &[Place]) -> Result<Response, String> {
    for hop in 0..=MAX_REDIRECTS {
        let after_redirect = |problem| if hop == 0 { problem } else { format!("after a redirect, {problem}") };
        url.set_fragment(None);
        let response = get(&url, listed).await.map_err(after_redirect)?;
        let location = header(&response, "location");
        if !response.status().is_redirection() || location.is_empty() {
            return Ok(response);
        }
        url = guard::parse(&location, Some(&url)).map_err(|problem| format!("after a redirect, {problem}"))?;
    }
    Err(format!("stopped after {MAX_REDIRECTS} redirects"))
}

pub fn header(response: &Response, name: &str) -> String {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into()).unwrap_or_default()
}

pub async fn body(response: Response, max_mb: NonZeroU16) -> Result<Vec<u8>, String> {
    let limit = usize::from(max_mb.get()).saturating_mul(1 << 20);
    let within_limit = |bytes: Vec<u8>| match bytes.len() > limit {
        true => Err(format!("the answer is larger than the limit of {max_mb} MiB (research.max_mb)")),
        false => Ok(bytes),
    };
    let encoding = header(&response, "content-encoding").to_lowercase();
    let sent = read_up_to(response, limit.saturating_add(1)).await;
    let sent = within_limit(sent.map_err(|error| format!("the answer broke off: {}", root_cause(&error)))?)?;
    match encoding.as_str() {
        "" | "identity" => Ok(sent),
        "gzip" | "x-gzip" => {
            let mut unpacked = Vec::new();
            let read = flate2::read::MultiGzDecoder::new(&sent[..]).take(limit as u64 + 1).read_to_end(&mut unpacked);
            read.map_err(|cause| format!("the answer cannot be unpacked: {cause}"))?;
            within_limit(unpacked)
        }
        other => Err(format!("the answer is packed as {:?}, which was not asked for", title(other, 40))),
    }
}

async fn get(url: &Url, listed: &[Place]) -> Result<Response, String> {
    let target = Place::of(url).ok_or("the URL names no host")?;
    let unreachable = |cause: String| {
        let has_proxy = PROXY_VARIABLES.iter().any(|name| std::env::var_os(name).is_some());
        format!("cannot reach {target}: {cause}{}", if has_proxy { " (research uses no proxy)" } else { "" })
    };
    let found = tokio::net::lookup_host(target.to_string()).await.map_err(|cause| unreachable(cause.to_string()))?;
    let client = pinned_client(url, guard::vet(&target, found.collect(), listed)?);
    let request = client.map_err(|error| unreachable(root_cause(&error)))?.get(url.clone());
    request.header("accept-encoding", "gzip").send().await.map_err(|error| unreachable(root_cause(&error)))
}

fn pinned_client(url: &Url, addresses: Vec<SocketAddr>) -> reqwest::Result<Client> {
    // A proxy would look the name up again, where the guard cannot see the answer.
    client_builder(url).no_proxy().dns_resolver(Pinned(addresses)).user_agent(USER_AGENT).build()
}

/// Answers every name alike, so that no second lookup can give another address.
struct Pinned(Vec<SocketAddr>);

impl Resolve for Pinned {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(std::future::ready(Ok(Box::new(self.0.clone().into_iter()) as Addrs)))
    }
}
