//! Sends one request through async-openai, and gives its reply as a stream of JSON chunks.

use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};
use secrecy::SecretString;
use serde_json::Value;

use super::failure::Failure;
use crate::config::ApiKey;
use crate::error::{Error, Result};
use crate::net::{client, read_up_to, root_cause};

/// Far above any real reply, which costs about 300 bytes a token as events.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_PROPS_BYTES: usize = 1 << 20;
const PROPS_PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);

pub struct Transport {
    http: reqwest::Client,
    address: Address,
}

/// async-openai's own configuration would send `OPENAI_API_KEY` to any URL.
#[derive(Clone)]
struct Address {
    base: Url,
    headers: HeaderMap,
    unused_key: SecretString,
}

impl async_openai::config::Config for Address {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        url.into()
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        self.base.as_str()
    }

    fn api_key(&self) -> &SecretString {
        &self.unused_key
    }
}

impl Transport {
    pub fn new(base: &Url, key: Option<&ApiKey>) -> Result<Self> {
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let is_azure = base.path().contains("/openai/deployments/")
                || base.host_str().is_some_and(|host| host.ends_with(".azure.com"));
            let (name, value) = if is_azure {
                (HeaderName::from_static("api-key"), key.expose().to_owned())
            } else {
                (AUTHORIZATION, format!("Bearer {}", key.expose()))
            };
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| Error::usage(format!("the API key {} cannot be sent as a header", key.variable)))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self {
            http: client(base)?,
            address: Address { base: base.clone(), headers, unused_key: SecretString::default() },
        })
    }

    /// llama.cpp drops the tools, and says nothing, where the model's chat template has no place for them.
    pub async fn template_takes_tools(&self) -> Option<bool> {
        let mut url = self.address.base.clone();
        url.set_path(&format!("{}/props", self.address.base.path().trim_end_matches("/v1")));
        let request = self.http.get(url).headers(self.address.headers.clone()).timeout(PROPS_PATIENCE);
        let body = read_up_to(request.send().await.ok()?, MAX_PROPS_BYTES).await.ok()?;
        serde_json::from_slice::<Value>(&body).ok()?["chat_template_caps"]["supports_tools"].as_bool()
    }

    pub async fn embeddings(&self, body: &Value) -> Result<Vec<u8>, Failure> {
        let broken = |error| Failure::Broken(root_cause(&error));
        let request = self.http.post(async_openai::config::Config::url(&self.address, "/embeddings"));
        let request = request.headers(self.address.headers.clone()).header("x-loopwright-role", "embeddings");
        let response = request.json(body).send().await.map_err(broken)?;
        let (status, headers) = (response.status(), response.headers().clone());
        if !status.is_success() {
            let body = read_up_to(response, MAX_ERROR_BYTES).await.unwrap_or_default();
            return Err(Failure::refusal(status.as_u16(), &headers, &String::from_utf8_lossy(&body)));
        }
        read_up_to(response, MAX_RESPONSE_BYTES).await.map_err(broken)
    }

    pub async fn open(
        &self,
        role: &'static str,
        body: Value,
    ) -> Result<impl Stream<Item = Result<Value, Failure>> + use<>, Failure> {
        let mut address = self.address.clone();
        address.headers.insert("x-loopwright-role", HeaderValue::from_static(role));
        let http = self.http.clone();
        // The stock service retries by itself and loses the status and headers.
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let http = http.clone();
            async move { as_event_stream(http.execute(factory.build().await?).await?).await }
        });
        let client = async_openai::Client::build(self.http.clone(), address).with_http_service(service);
        let chunks = client.chat().create_stream_byot::<Value, Value>(body).await?;
        Ok(chunks.map_err(Failure::from))
    }
}

/// Turns a refusal into a `Failure`, and a plain JSON answer into a stream of one event.
async fn as_event_stream(response: Response) -> Result<Response, OpenAIError> {
    let failed = |failure: Failure| Err(OpenAIError::Boxed(Box::new(failure)));
    let (status, headers) = (response.status(), response.headers().clone());
    if !status.is_success() {
        let body = read_up_to(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        return failed(Failure::refusal(status.as_u16(), &headers, &String::from_utf8_lossy(&body)));
    }
    let body = if headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        let mut total = 0;
        let limited = response.bytes_stream().take_while(move |bytes| {
            total += bytes.as_ref().map_or(0, Bytes::len);
            std::future::ready(total <= MAX_RESPONSE_BYTES)
        });
        // Some servers leave out the blank line that ends the last event.
        reqwest::Body::wrap_stream(limited.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])))
    } else {
        let bytes = read_up_to(response, MAX_RESPONSE_BYTES).await?;
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(json) => format!("data: {json}\n\n").into(),
            Err(_) if bytes.trim_ascii().starts_with(b"data:") => [&bytes, &b"\n\n"[..]].concat().into(),
            Err(_) if bytes.trim_ascii().is_empty() => return failed(Failure::Empty),
            Err(_) => {
                return failed(Failure::Broken(
                    "the answer is not JSON; the base URL may be that of a web page".to_owned(),
                ));
            }
        }
    };
    Ok(http::Response::new(body).into())
}
