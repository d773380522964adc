//! SearXNG's search API: what to ask, and how to read the answer. Pure.

use reqwest::StatusCode;
use serde_json::Value;
use url::Url;

use super::{Hit, guard};
use crate::secrets::Secrets;
use crate::text::title;

const MAX_QUERY_CHARS: usize = 500;
const MAX_HITS: usize = 10;

/// `service` is its front page or its `/search`. Parameters that it carries, such as `language`, are kept.
pub fn request(service: &Url, query: &str) -> Result<Url, String> {
    if !(1..=MAX_QUERY_CHARS).contains(&query.trim().chars().count()) {
        return Err(format!("give a query of 1 to {MAX_QUERY_CHARS} characters"));
    }
    let mut url = service.clone();
    url.set_path(&format!("{}/search", service.path().trim_end_matches('/').trim_end_matches("/search")));
    let kept = service.query_pairs().filter(|(key, _)| key != "q" && key != "format");
    url.query_pairs_mut().clear().extend_pairs(kept).append_pair("q", query.trim()).append_pair("format", "json");
    Ok(url)
}

pub fn require_success(status: StatusCode) -> Result<(), String> {
    match status {
        status if status.is_success() => Ok(()),
        StatusCode::FORBIDDEN => Err("the search service answered 403, as SearXNG does when the json format is not \
            enabled; its owner can add `json` to search.formats in settings.yml"
            .to_owned()),
        status => Err(format!("the search service answered {status}")),
    }
}

pub fn hits(body: &[u8], secrets: &Secrets) -> Result<Vec<Hit>, String> {
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let results = answer["results"].as_array().ok_or("the answer is not SearXNG's JSON; check research.search_url")?;
    let hit = |result: &Value| {
        let line = |key: &str, max_chars| title(&secrets.redact(result[key].as_str().unwrap_or_default()), max_chars);
        let url = guard::parse(result["url"].as_str()?, None).ok()?;
        Some(Hit { url: url.into(), title: line("title", 200), snippet: line("content", 400) })
    };
    let hits: Vec<Hit> = results.iter().filter_map(hit).take(MAX_HITS).collect();
    // That is not the same as there being nothing to find.
    match answer["unresponsive_engines"].as_array().filter(|failed| hits.is_empty() && !failed.is_empty()) {
        Some(failed) => {
            Err(format!("no results, and some engines failed: {}", title(&Value::from(&failed[..]).to_string(), 300)))
        }
        None => Ok(hits),
    }
}
