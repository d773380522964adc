//! The open questions of every workspace, and their answers.

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};

use super::app::App;
use super::error::{Answer, Refusal};
use super::runs::{Words, find, secrets_of};
use crate::question::Question;

pub fn routes() -> Router<App> {
    Router::new().route("/questions", get(list)).route("/questions/{id}/answer", post(answer))
}

async fn list(State(app): State<App>) -> Answer<Json<Vec<Question>>> {
    app.blocking(|app| Ok(Json(app.store.unanswered()?))).await
}

async fn answer(State(app): State<App>, Path(id): Path<i64>, Json(words): Json<Words>) -> Answer<Json<Question>> {
    app.blocking(move |app| {
        let run = find(app, &app.store.question(id).map_err(Refusal::missing)?.run)?;
        let text = words.redacted(&secrets_of(app, &run))?;
        app.daemon.answer(&app.store, id, &text).map(Json).map_err(Refusal::conflict)
    })
    .await
}
