//! Requests to a forge's API, with paging, conditional requests and rate limits.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, IoContext, Result};
use crate::net;
use crate::text::{pattern, title};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: usize = 32 << 20;
const MAX_PAGES: usize = 100;
const MAX_CACHED: usize = 2000;

pub struct Client {
    pub token: Option<SecretString>,
    http: reqwest::Client,
    runtime: tokio::runtime::Runtime,
    /// A request that finds its answer unchanged costs nothing of GitHub's rate limit.
    cache: Mutex<HashMap<Url, Response>>,
}

#[derive(Clone)]
pub struct Response {
    pub status: StatusCode,
    headers: HeaderMap,
    body: bytes::Bytes,
}

impl Client {
    pub fn new(root: &Url) -> Result<Self> {
        let runtime = net::runtime().cannot("set up HTTP")?;
        Ok(Self { token: None, http: net::client(root)?, runtime, cache: Mutex::default() })
    }

    /// Gives any answer but an outage or a rate limit.
    pub fn send(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<Response> {
        let cached = self.cache.lock().get(url).filter(|_| method == Method::GET).cloned();
        let mut request = self.http.request(method.clone(), url.clone()).header(header::ACCEPT, "application/json");
        request = self.token.iter().fold(request, |request, token| request.bearer_auth(token.expose_secret()));
        request = body.iter().fold(request, |request, body| request.json(body));
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.headers.get(header::ETAG)) {
            request = request.header(header::IF_NONE_MATCH, tag);
        }
        let response = self.exchange(request, url)?;
        if let Some(mut cached) = cached.filter(|_| response.status == StatusCode::NOT_MODIFIED) {
            cached.headers.extend(response.headers);
            return Ok(cached);
        }
        if method == Method::GET && response.status.is_success() && response.headers.contains_key(header::ETAG) {
            let mut cache = self.cache.lock();
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            cache.insert(url.clone(), response.clone());
        }
        Ok(response)
    }

    fn exchange(&self, request: reqwest::RequestBuilder, url: &Url) -> Result<Response> {
        let host = url.origin().ascii_serialization();
        let outage = |cause| Error::paused(format!("{host} does not answer: {cause}")).hint("try again later");
        let request =
            request.header(header::USER_AGENT, concat!("loopwright/", env!("CARGO_PKG_VERSION"))).timeout(TIME_LIMIT);
        let received = self.runtime.block_on(async {
            let response = request.send().await?;
            let (status, headers) = (response.status(), response.headers().clone());
            Ok(Response { status, headers, body: net::read_up_to(response, MAX_BODY_BYTES).await?.into() })
        });
        let response = received.map_err(|cause| outage(net::root_cause(&cause)))?;
        match response.limited_until() {
            Some(time) => Err(Error { resume_after: Some(time), ..outage("its rate limit is used up".to_owned()) }),
            None if response.status.is_server_error() => Err(outage(response.status.to_string())),
            None => Ok(response),
        }
    }

    pub fn call<T: DeserializeOwned>(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<T> {
        self.send(method, url, body)?.json(url)
    }

    pub fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        self.call(Method::GET, url, None)
    }

    /// `None` where there is no such thing.
    pub fn find<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<T>> {
        let response = self.send(Method::GET, url, None)?;
        (!matches!(response.status, StatusCode::NOT_FOUND | StatusCode::GONE)).then(|| response.json(url)).transpose()
    }

    /// Every page of a list, which is the answer itself or its field `key`.
    pub fn list<T: DeserializeOwned>(&self, mut url: Url, key: Option<&str>) -> Result<Vec<T>> {
        let mut items: Vec<Value> = Vec::new();
        for page in 2..MAX_PAGES + 2 {
            let response = self.send(Method::GET, &url, None)?;
            let mut body: Value = response.json(&url)?;
            let list = if let Some(key) = key { body.get_mut(key) } else { Some(&mut body) };
            let found = list.and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            let count = found.len();
            items.extend(found);
            match response.next_page(&url, page, count, items.len()).filter(|_| count > 0) {
                Some(next) => url = next,
                None => return serde_json::from_value(items.into()).map_err(|cause| unreadable(&url, &cause)),
            }
        }
        Err(Error::usage(format!("{} has over {MAX_PAGES} pages", url.path())).hint("go on in a new issue"))
    }

    /// A text that may lie elsewhere, where the token must not go. `None` where it cannot be had.
    pub fn download(&self, url: &Url) -> Option<String> {
        let mut response = self.send(Method::GET, url, None).ok()?;
        if response.status.is_redirection() {
            let place = url.join(response.header("location")?).ok()?;
            let is_as_safe = place.scheme() == "https" || place.origin() == url.origin();
            response = is_as_safe.then(|| self.exchange(self.http.get(place.clone()), &place).ok())??;
        }
        response.status.is_success().then(|| String::from_utf8_lossy(&response.body).into_owned())
    }
}

impl Response {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        if self.status.is_success() {
            return serde_json::from_slice(&self.body).map_err(|cause| unreadable(url, &cause));
        }
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => "check the forge's token",
            status if status.is_redirection() => "the repository may have moved; update the git remote",
            _ => "check the git remote, and that the token may write the repository, its issues and its pull requests",
        };
        let said = title(&String::from_utf8_lossy(&self.body), 300);
        Err(Error::usage(format!("the forge answered {} for {}: {said}", self.status, url.path())).hint(hint))
    }

    fn limited_until(&self) -> Option<DateTime<Utc>> {
        if !matches!(self.status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
            return None;
        }
        let number = |name| self.header(name)?.parse::<u32>().ok();
        let after = |seconds: u32| Utc::now() + TimeDelta::seconds(seconds.into());
        let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        // GitHub's secondary limits may come with no header, and then last a minute.
        let is_limited =
            self.status == StatusCode::TOO_MANY_REQUESTS || String::from_utf8_lossy(&self.body).contains("rate limit");
        (number("retry-after").map(after))
            .or(reset.and_then(|time| DateTime::from_timestamp(time.into(), 0)))
            .or(is_limited.then(|| after(60)))
    }

    /// A link to another origin is not followed, since the token would go there; a proxy may be all that it means.
    fn next_page(&self, url: &Url, page: usize, count: usize, so_far: usize) -> Option<Url> {
        let link = self.header("link").and_then(|links| pattern!(r#"<([^>]+)>;\s*rel="next""#).captures(links));
        let total = self.header("x-total-count").and_then(|count| count.parse::<usize>().ok());
        // A full page counts as unchanged even when another has come after it.
        let is_full = url.query_pairs().any(|(name, size)| name == "per_page" && size == count.to_string());
        if link.is_none() && !is_full && total.is_none_or(|total| so_far >= total) {
            return None;
        }
        link.and_then(|link| url.join(&link[1]).ok()).filter(|next| next.origin() == url.origin()).or_else(|| {
            let mut next = url.clone();
            let others = url.query_pairs().filter(|(name, _)| name != "page");
            next.query_pairs_mut().clear().extend_pairs(others).append_pair("page", &page.to_string());
            Some(next)
        })
    }
}

fn unreadable(url: &Url, cause: &serde_json::Error) -> Error {
    Error::usage(format!("the answer for {} cannot be read: {cause}", url.path()))
        .hint("only GitHub, Gitea and Forgejo are known")
}
