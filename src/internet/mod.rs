//! The only way to a web page or a search service.

use tokio_util::sync::CancellationToken;

use crate::config::ResearchConfig;

pub struct Internet<'i> {
    pub config: &'i ResearchConfig,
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
        Err(format!("cannot fetch {url}"))
    }

    pub fn search(&self, query: &str) -> Result<Vec<Hit>, String> {
        Err(format!("cannot search for {query}"))
    }
}
