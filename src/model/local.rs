//! Finds a model server that is running on this machine.

use std::time::Duration;

use reqwest::Url;
use serde_json::Value;

use crate::config::is_loopback;
use crate::net::{client, read_up_to};

/// Ollama, llama.cpp, LM Studio and vLLM.
const USUAL_PLACES: &str = "127.0.0.1:11434,127.0.0.1:8080,127.0.0.1:1234,127.0.0.1:8000";
const OLLAMA_PORT: u16 = 11434;
const PATIENCE: Duration = Duration::from_millis(800);
const MAX_PLACES: usize = 16;
const MAX_LIST_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 300;

pub struct LocalServer {
    pub url: Url,
    pub model: String,
}

/// The first server that lists a chat model; `preferred` is chosen if it is among them. No key is sent.
pub fn find_local_server(preferred: Option<&str>) -> Option<LocalServer> {
    let runtime = crate::net::runtime().ok()?;
    let asked = places().into_iter().map(|url| ask(url, preferred));
    runtime.block_on(futures_util::future::join_all(asked)).into_iter().flatten().next()
}

fn places() -> Vec<Url> {
    let variable = |name| std::env::var(name).ok();
    let ollama = variable("OLLAMA_HOST").filter(|host| !host.trim().is_empty()).map(|host| {
        if host.contains("://") || crate::text::pattern!(r":[0-9]+(?:/|$)").is_match(host.trim()) {
            host
        } else {
            format!("{}:{OLLAMA_PORT}", host.trim())
        }
    });
    let (configured, listed) = (variable("LLM_BASE_URL"), variable("LOOPWRIGHT_PROBE"));
    let named = [configured.as_deref(), ollama.as_deref()].into_iter().flatten();
    let all = named.chain(listed.as_deref().unwrap_or(USUAL_PLACES).split(','));
    all.filter_map(|place| base_url(place.trim())).take(MAX_PLACES).collect()
}

/// `None` unless it is on loopback. Credentials and query are left out, since the URL is written to a file.
fn base_url(place: &str) -> Option<Url> {
    let mut url = Url::parse(&if place.contains("://") { place.to_owned() } else { format!("http://{place}") }).ok()?;
    if url.host_str() == Some("0.0.0.0") {
        url.set_host(Some("127.0.0.1")).ok()?;
    }
    let path = Some(url.path().trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/v1");
    Url::parse(&format!("{}{path}", url.origin().ascii_serialization())).ok().filter(is_loopback)
}

async fn ask(url: Url, preferred: Option<&str>) -> Option<LocalServer> {
    let request = client(&url).ok()?.get(format!("{url}/models")).timeout(PATIENCE);
    let response = request.send().await.ok()?.error_for_status().ok()?;
    let list: Value = serde_json::from_slice(&read_up_to(response, MAX_LIST_BYTES).await.ok()?).ok()?;
    let names = list["data"].as_array()?.iter().filter_map(|model| model["id"].as_str());
    let usable = names.filter(|name| {
        (1..=MAX_NAME_BYTES).contains(&name.len())
            && !name.contains(char::is_control)
            && !name.to_lowercase().contains("embed")
    });
    let model = usable.min_by_key(|&name| Some(name) != preferred)?.to_owned();
    Some(LocalServer { url, model })
}
