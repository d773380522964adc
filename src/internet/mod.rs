//! The only way to a web page or a search service.

mod content;
mod download;
mod guard;
mod html;
mod searxng;

use tokio_util::sync::CancellationToken;

use self::content::Format;
use crate::config::{Place, ResearchConfig, SearchUrl};
use crate::secrets::Secrets;
use crate::text::title;

pub struct Internet<'i> {
    pub config: &'i ResearchConfig,
    /// What comes back is redacted before anything cuts it, which could cut a secret in two.
    pub secrets: &'i Secrets,
    pub cancel: &'i CancellationToken,
}

pub struct Page {
    /// Where the redirects ended.
    pub url: String,
    pub title: String,
    pub text: String,
}

pub struct Hit {
    pub url: String,
    pub title: String,
    pub snippet: String,
}

/// The errors are what a model is told.
impl Internet<'_> {
    pub fn fetch(&self, url: &str) -> Result<Page, String> {
        if !self.config.fetch {
            return Err("fetching is off; the user can set `fetch = true` under [research]".to_owned());
        }
        let url = guard::parse(url, None)?;
        let page = self.in_time(async |stop| {
            let response = download::open(url, &self.config.allow_private).await?;
            if !response.status().is_success() {
                return Err(format!("the server answered {}", response.status()));
            }
            let (url, content_type) = (response.url().clone(), download::header(&response, "content-type"));
            let declared = Format::declared(&content_type)?;
            let body = download::body(response, self.config.max_mb).await?;
            let read = move || content::page(&url, declared, &content_type, &body, &stop);
            // On a thread of its own, so that the deadline holds and a parser's panic is only an error.
            tokio::task::spawn_blocking(read).await.map_err(|_| "the page cannot be turned into text")?
        })?;
        let text = self.secrets.redact(&page.text).into_owned();
        Ok(Page { title: title(&self.secrets.redact(&page.title), 200), text, ..page })
    }

    pub fn search(&self, query: &str) -> Result<Vec<Hit>, String> {
        let Some(SearchUrl(service)) = &self.config.search_url else {
            return Err("searching is off; the user can set `search_url` under [research]".to_owned());
        };
        let url = searxng::request(service, query)?;
        let listed: Vec<Place> = self.config.allow_private.iter().cloned().chain(Place::of(service)).collect();
        self.in_time(async |_| {
            let response = download::open(url, &listed).await?;
            searxng::require_success(response.status())?;
            searxng::hits(&download::body(response, self.config.max_mb).await?, self.secrets)
        })
    }

    /// The token tells work on other threads that nobody waits for it any more.
    fn in_time<T>(&self, work: impl AsyncFnOnce(CancellationToken) -> Result<T, String>) -> Result<T, String> {
        let runtime = crate::net::runtime().map_err(|cause| format!("cannot start a request: {cause}"))?;
        let (stop, limit) = (self.cancel.child_token(), self.config.timeout);
        let timed = async { tokio::time::timeout(limit, work(stop.clone())).await };
        let outcome = runtime.block_on(self.cancel.run_until_cancelled(timed));
        stop.cancel();
        // Dropping it would wait for a name lookup that hangs.
        runtime.shutdown_background();
        outcome.ok_or("interrupted")?.map_err(|_| {
            format!("stopped at the time limit of {} (research.timeout)", humantime::format_duration(limit))
        })?
    }
}
