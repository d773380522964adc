//! Server-sent events from a function that is polled, and only while its client is connected.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::app::App;
use super::error::{Answer, Refusal};
use crate::error::Result;

pub const MAX_STREAMS: usize = 64;

pub enum Sent {
    /// An unnamed event, after which a client can go on. The next poll comes at once, since more may be waiting.
    Numbered(i64, Value),
    Named(&'static str, Value),
}

/// Calls `poll` at once and then each `period`, on a thread that may block. What it gives is redacted.
/// An error ends the stream, and the client connects again.
pub fn polling<Poll>(app: &App, period: Duration, poll: Poll) -> Answer<Response>
where
    Poll: FnMut(&App) -> Result<Vec<Sent>> + Send + 'static,
{
    let place = app.streams.clone().try_acquire_owned().map_err(|_| {
        Refusal::new(StatusCode::TOO_MANY_REQUESTS, format!("{MAX_STREAMS} streams are open"), "close one of them")
    })?;
    let start = (app.clone(), poll, Duration::ZERO, place);
    let batches = stream::unfold(start, move |(app, mut poll, wait, place)| async move {
        app.cancel.run_until_cancelled(tokio::time::sleep(wait)).await?;
        let polled = app.blocking(move |app| {
            let batch = poll(app)?;
            let has_more = batch.iter().any(|sent| matches!(sent, Sent::Numbered(..)));
            Ok((encode(app, batch), has_more, poll))
        });
        let (events, has_more, poll) =
            polled.await.inspect_err(|refusal| tracing::debug!("a stream ends: {}", refusal.error)).ok()?;
        Some((stream::iter(events), (app, poll, if has_more { Duration::ZERO } else { period }, place)))
    });
    Ok(Sse::new(batches.flatten().map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}

fn encode(app: &App, batch: Vec<Sent>) -> Vec<Event> {
    let secrets = std::cell::LazyCell::new(|| app.secrets());
    let events = batch.into_iter().map(|sent| {
        let (event, data) = match sent {
            Sent::Numbered(number, data) => (Event::default().id(number.to_string()), data),
            Sent::Named(name, data) => (Event::default().event(name), data),
        };
        event.data(secrets.redact_within(data).to_string())
    });
    events.collect()
}
