//! The two streams: one run's events, and word that something has changed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;
use serde_json::json;

use super::app::App;
use super::error::Answer;
use super::runs::find;
use super::stream::{Sent, polling};
use crate::engine::live_reply;
use crate::error::Error;
use crate::workspace::WorkspaceLock;

const BATCH: u32 = 250;
const EVENTS_PERIOD: Duration = Duration::from_millis(200);
const CHANGES_PERIOD: Duration = Duration::from_millis(333);

pub fn routes() -> Router<App> {
    Router::new().route("/runs/{id}/events", get(events)).route("/changes", get(changes))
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

async fn changes(State(app): State<App>) -> Answer<Response> {
    let (mut version, mut settings) = (None, app.daemon.settings());
    // A run that is killed writes nothing; only its workspace's lock tells.
    let mut at_work: Vec<PathBuf> = Vec::new();
    polling(&app, CHANGES_PERIOD, move |app| {
        let is_held = |workspace: &PathBuf| WorkspaceLock::is_held(workspace, app.store.folder());
        let now = (Some(app.version()?), app.daemon.settings());
        if now.0 == version && Arc::ptr_eq(&now.1, &settings) && at_work.iter().all(is_held) {
            return Ok(Vec::new());
        }
        (version, settings) = now;
        at_work = app.store.running_workspaces()?.into_iter().filter(is_held).collect();
        Ok(vec![Sent::Named("changed", json!({}))])
    })
}
