//! One run's events, and word that something has changed. Each comes as a stream, and on request for the page,
//! since a browser gives all of its windows together only six connections.

use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::App;
use super::error::Answer;
use super::runs::find;
use super::stream::{Sent, polling};
use crate::engine::live_reply;
use crate::error::Error;

const BATCH: u32 = 250;
const EVENTS_PERIOD: Duration = Duration::from_millis(200);
const CHANGES_PERIOD: Duration = Duration::from_millis(333);

pub fn routes() -> Router<App> {
    Router::new()
        .route("/runs/{id}/events", get(events))
        .route("/runs/{id}/log", get(log))
        .route("/changes", get(changes))
        .route("/version", get(version))
}

#[derive(Deserialize)]
struct Position {
    #[serde(default)]
    after: i64,
}

async fn events(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(position): Query<Position>,
    headers: HeaderMap,
) -> Answer<Response> {
    // A browser that connects again keeps its first address, so the header is the newer of the two.
    let mut after = match headers.get("last-event-id") {
        Some(given) => given.to_str().ok().and_then(|number| number.parse().ok()).ok_or_else(|| {
            Error::usage("Last-Event-ID is not a number").hint("send the `id` of the last event that you got")
        })?,
        None => position.after,
    };
    let run = app.blocking(move |app| Ok(find(app, &id)?.id)).await?;
    let mut told = None;
    polling(&app, EVENTS_PERIOD, move |app| {
        let events = app.store.events_after(&run, after, BATCH)?;
        after = events.last().map_or(after, |(number, _)| *number);
        let mut batch: Vec<Sent> = events.into_iter().map(|(number, event)| Sent::Numbered(number, event)).collect();
        let live = live_reply(&app.store, &run);
        if told.as_ref() != Some(&live) {
            batch.push(Sent::Named("live", json!(live)));
            told = Some(live);
        }
        Ok(batch)
    })
}

async fn log(State(app): State<App>, Path(id): Path<String>, Query(position): Query<Position>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let run = find(app, &id)?.id;
        let (numbers, events): (Vec<_>, Vec<_>) =
            app.store.events_after(&run, position.after, BATCH)?.into_iter().unzip();
        let last = numbers.last().unwrap_or(&position.after);
        Ok(Json(json!({"events": events, "last": last, "live": live_reply(&app.store, &run)})))
    })
    .await
}

async fn changes(State(app): State<App>) -> Answer<Response> {
    let mut told = None;
    polling(&app, CHANGES_PERIOD, move |app| {
        let now = Some(app.version()?);
        let is_new = std::mem::replace(&mut told, now) != now;
        Ok(is_new.then(|| Sent::Named("changed", json!({}))).into_iter().collect())
    })
}

async fn version(State(app): State<App>) -> Answer<Json<Value>> {
    app.blocking(|app| Ok(Json(json!({"version": app.version()?.to_string()})))).await
}
