//! What every HTTP request here needs, whether it goes to a model, a page or a webhook.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, Url};
use tokio::runtime::Runtime;

use crate::config::is_loopback;
use crate::error::{Error, Result};

/// It works only while its own thread waits on it.
pub fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

pub fn choose_cryptography() {
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// It follows no redirect, which could carry a key elsewhere or pass a guard by.
pub fn client_builder(url: &Url) -> ClientBuilder {
    choose_cryptography();
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
    // Plain HTTP needs no certificates, and loading them takes longer than the rest of start-up.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// For an address that the user has configured.
pub fn client(base: &Url) -> Result<Client> {
    let builder = client_builder(base).connect_timeout(Duration::from_secs(20));
    if is_loopback(base) { builder.no_proxy() } else { builder }.build().map_err(|cause| {
        Error::usage(format!("cannot set up HTTP: {cause}")).hint("check the system's certificates and proxy variables")
    })
}

pub async fn read_up_to(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(bytes) = response.chunk().await?
    {
        body.extend(bytes);
    }
    Ok(body)
}

/// The outer messages only repeat the URL.
pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or("the request failed".to_owned(), ToString::to_string)
}
