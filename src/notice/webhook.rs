//! A notice as one request that Slack, Discord and ntfy all take, each reading its own parts.

use std::time::Duration;

use reqwest::{StatusCode, Url};
use serde_json::json;

use super::Notice;
use crate::text::clip;

const PAUSE_BEFORE_RETRY: Duration = Duration::from_millis(500);
/// Discord takes 2,000 characters, of which the fence needs some.
const MAX_DISCORD_BYTES: usize = 1900;
const DISCORD_SUPPRESS_EMBEDS: u32 = 1 << 2;
/// They have ntfy show the message, and not the JSON around it.
const NTFY_HEADERS: [(&str, &str); 3] =
    [("X-Template", "yes"), ("X-Message", "{{.message}}"), ("X-Title", "Loopwright")];

pub fn post(url: &Url, notice: &Notice, timeout: Duration) -> Result<(), String> {
    let mut body = json!(notice);
    body["text"] = notice.message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").into();
    // A link that a model wrote must not be fetched for a preview.
    for switch in ["mrkdwn", "unfurl_links", "unfurl_media"] {
        body[switch] = false.into();
    }
    // Discord renders Markdown everywhere but inside a fence.
    body["content"] = format!("```\n{}\n```", clip(&notice.message.replace("``", "`'"), MAX_DISCORD_BYTES)).into();
    (body["allowed_mentions"], body["flags"]) = (json!({"parse": []}), DISCORD_SUPPRESS_EMBEDS.into());
    let client = crate::net::client(url).map_err(|error| error.message)?;
    let runtime = crate::net::runtime().map_err(|cause| cause.to_string())?;
    let attempt = || {
        let request = client.post(url.clone()).json(&body).timeout(timeout);
        let request = NTFY_HEADERS.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let sent = runtime.block_on(async { request.send().await });
        sent.map(|response| response.status())
    };
    let mut outcome = attempt();
    if !outcome.as_ref().is_ok_and(|&status| !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS) {
        std::thread::sleep(PAUSE_BEFORE_RETRY);
        outcome = attempt();
    }
    // Dropping it would wait for a name lookup that hangs.
    runtime.shutdown_background();
    match outcome {
        Ok(status) if status.is_success() => Ok(()),
        Ok(status) => Err(format!("it answered {status}")),
        Err(cause) if cause.is_timeout() => Err("it did not answer in time".to_owned()),
        Err(cause) => Err(cause.without_url().to_string()),
    }
}
