//! The open questions of every workspace, and their answers.

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::App;
use super::error::{Answer, Refusal};
use super::runs::{Words, find, secrets_of};
use crate::question::{self, Question};

pub fn routes() -> Router<App> {
    Router::new().route("/questions", get(list)).route("/questions/{id}/answer", post(answer))
}

async fn list(State(app): State<App>) -> Answer<Json<Vec<Question>>> {
    app.blocking(|app| Ok(Json(app.store.unanswered()?))).await
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// As it would be typed at a terminal.
    Text(String),
    /// Never read as a decision.
    Words(String),
}

async fn answer(State(app): State<App>, Path(id): Path<i64>, Json(reply): Json<Reply>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let run = find(app, &app.store.question(id).map_err(Refusal::missing)?.run)?;
        let text = match reply {
            Reply::Text(text) => text,
            Reply::Words(words) => question::Answer::quote(&words),
        };
        let text = Words { text }.redacted(&secrets_of(app, &run))?;
        let question = app.daemon.answer(&app.store, id, &text).map_err(Refusal::conflict)?;
        let mut answered = json!(question);
        answered["outcome"] = question::Answer::parse(question.kind, &text).outcome(question.kind).into();
        Ok(Json(answered))
    })
    .await
}
