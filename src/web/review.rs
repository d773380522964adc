//! The morning after: what needs the user, a run's files, and correcting, merging, discarding or undoing it.

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::App;
use super::error::{Answer, Refusal};
use super::markdown;
use super::runs::{find, optional_body, queue, secrets_of, settings_of};
use crate::engine::{
    self, Agenda, Follows, Host, MergeRequest, NewRun, Nobody, UndoRequest, changed_files, diff_of, file_change,
};
use crate::error::Error;
use crate::run::Run;
use crate::text::title;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/agenda", get(agenda))
        .route("/runs/{id}/files", get(files))
        .route("/runs/{id}/diff", get(diff))
        .route("/runs/{id}/continue", post(follow_on))
        .route("/runs/{id}/merge", post(merge))
        .route("/runs/{id}/discard", post(discard))
        .route("/runs/{id}/undo", post(undo))
}

async fn agenda(State(app): State<App>) -> Answer<Json<Agenda>> {
    app.blocking(|app| Ok(Json(Agenda::of(&app.store, None)?))).await
}

async fn files(State(app): State<App>, Path(id): Path<String>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let run = find(app, &id)?;
        let files = changed_files(&settings_of(app, &run), &app.store, &run).map_err(Refusal::conflict)?;
        Ok(Json(json!(files)))
    })
    .await
}

#[derive(Deserialize)]
struct Part {
    path: Option<String>,
}

async fn diff(State(app): State<App>, Path(id): Path<String>, Query(part): Query<Part>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let run = find(app, &id)?;
        let (settings, secrets) = (settings_of(app, &run), secrets_of(app, &run));
        let Some(path) = part.path else {
            let diff = diff_of(&settings, &app.store, &run).map_err(Refusal::conflict)?;
            return Ok(Json(json!({"run": run.id, "diff": secrets.redact(&diff)})));
        };
        let change = file_change(&settings, &app.store, &run, &path).map_err(Refusal::missing)?;
        let blocks = change.write_up.map(|text| markdown::parse(&secrets.redact(&text)));
        Ok(Json(json!({"run": run.id, "diff": secrets.redact(&change.diff), "blocks": blocks})))
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Correction {
    objective: String,
    comments: Vec<Comment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Comment {
    path: String,
    /// In the new file. A removed line has that of the line after it.
    line: u32,
    /// The line as the diff has it.
    quote: Option<String>,
    text: String,
}

impl Correction {
    fn wording(&self) -> String {
        let comment = |Comment { path, line, quote, text }: &Comment| {
            let quote =
                quote.as_ref().map(|quote| format!(" (on the line `{}`)", title(quote, 200))).unwrap_or_default();
            format!("{path}:{line}{quote}: {}", text.trim())
        };
        let lines = std::iter::once(self.objective.trim().to_owned()).chain(self.comments.iter().map(comment));
        lines.collect::<Vec<_>>().join("\n")
    }
}

async fn follow_on(State(app): State<App>, Path(id): Path<String>, body: Bytes) -> Answer<(StatusCode, Json<Value>)> {
    app.blocking(move |app| {
        let (run, correction) = (find(app, &id)?, optional_body::<Correction>(&body)?);
        let new = NewRun {
            objective: correction.wording(),
            follows: Some(Follows::Run(run.id.clone())),
            ..NewRun::default()
        };
        queue_after(app, &run, new)
    })
    .await
}

fn queue_after(app: &App, run: &Run, new: NewRun) -> Answer<(StatusCode, Json<Value>)> {
    let mut settings = app.daemon.settings_of(run)?;
    settings.overrides.workspace = Some(run.workspace.clone());
    queue(app, &settings, new).map_err(Refusal::conflict)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Merging {
    squash: bool,
    resolve: bool,
}

async fn merge(State(app): State<App>, Path(id): Path<String>, body: Bytes) -> Answer<(StatusCode, Json<Value>)> {
    app.blocking(move |app| {
        let (run, Merging { squash, resolve }) = (find(app, &id)?, optional_body(&body)?);
        if resolve {
            return queue_after(
                app,
                &run,
                NewRun { follows: Some(Follows::Merge(run.id.clone())), ..NewRun::default() },
            );
        }
        let host = Host { front: &Nobody, cancel: app.cancel.child_token() };
        let request = MergeRequest { squash, ..MergeRequest::default() };
        // A hook that refuses is no fault of the server's.
        let refused =
            |Error { message, hint, .. }| Refusal::new(StatusCode::CONFLICT, message, hint.unwrap_or_default());
        let merged = engine::merge(app.daemon.settings_of(&run)?, &run, request, host).map_err(refused)?;
        let mut answer = json!(merged);
        let Some(Error { message, hint, .. }) = merged.obstacle() else { return Ok((StatusCode::OK, Json(answer))) };
        answer["error"] = json!({"message": message, "hint": hint});
        Ok((StatusCode::CONFLICT, Json(answer)))
    })
    .await
}

async fn discard(State(app): State<App>, Path(id): Path<String>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let run = find(app, &id)?;
        let discarded = crate::daemon::discard(&settings_of(app, &run), &app.store, &run).map_err(Refusal::conflict)?;
        Ok(Json(json!(discarded)))
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Wanted {
    undone: Option<bool>,
    force: bool,
}

async fn undo(State(app): State<App>, Path(id): Path<String>, body: Bytes) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let (run, Wanted { undone, force }) = (find(app, &id)?, optional_body(&body)?);
        let request = UndoRequest { task: None, undone, force };
        Ok(Json(json!(engine::undo(&settings_of(app, &run), &run, request).map_err(Refusal::conflict)?)))
    })
    .await
}
