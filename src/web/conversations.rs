//! The routes of saved conversations. `docs/api.md` lists them.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::app::App;
use super::error::{Answer, Refusal};
use super::markdown::{self, Markup};
use super::stream::{Sent, polling};
use crate::conversation::{self, Speech, Transcript};
use crate::engine::known_secrets;
use crate::error::{Error, Result};
use crate::store::{Conversation, Failure, Party, SavedMessage};
use crate::text::title;
use crate::tutor::{self, DEFAULT_LEARNER, Progress, Seat, Submission};

/// Base64 takes a third more, and the names need room too.
const MAX_HAND_IN_BYTES: usize = Submission::MAX_BYTES / 3 * 4 + (1 << 20);
const LIVE_PERIOD: Duration = Duration::from_millis(200);
const TITLE_CHARS: usize = 80;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/conversations", get(list).post(begin))
        .route("/conversations/{id}", get(show).delete(delete))
        .route("/conversations/{id}/messages", post(say))
        .route("/conversations/{id}/hand-in", post(hand_in).layer(DefaultBodyLimit::max(MAX_HAND_IN_BYTES)))
        .route("/conversations/{id}/stop", post(stop))
        .route("/conversations/{id}/live", get(live))
        .route("/conversations/{id}/events", get(events))
}

impl From<conversation::Refusal> for Refusal {
    fn from(refusal: conversation::Refusal) -> Self {
        match refusal {
            conversation::Refusal::Missing(error) => Self::missing(error),
            conversation::Refusal::Busy(error) => Self::conflict(error),
            conversation::Refusal::Crowded(error) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, error.message, error.hint.unwrap_or_default())
            }
            conversation::Refusal::Other(error) => error.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Chat,
    Tutor,
}

#[derive(Serialize)]
struct Summary {
    id: i64,
    kind: Kind,
    title: String,
    updated: String,
}

impl Summary {
    fn of(Conversation { id, learner, opening, updated, .. }: &Conversation) -> Self {
        let kind = if learner.is_some() { Kind::Tutor } else { Kind::Chat };
        Self { id: *id, kind, title: title(opening, TITLE_CHARS), updated: updated.clone() }
    }
}

async fn list(State(app): State<App>) -> Answer<Json<Vec<Summary>>> {
    app.blocking(|app| Ok(Json(app.store.conversations()?.iter().map(Summary::of).collect()))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Beginning {
    kind: Kind,
    learner: Option<String>,
}

async fn begin(State(app): State<App>, Json(beginning): Json<Beginning>) -> Answer<(StatusCode, Json<Summary>)> {
    let learner = match (beginning.kind, beginning.learner) {
        (Kind::Tutor, learner) => Some(learner.unwrap_or(DEFAULT_LEARNER.to_owned())),
        (Kind::Chat, None) => None,
        (Kind::Chat, Some(_)) => Err(Error::usage("a chat has no learner").hint("give `tutor` as the kind"))?,
    };
    let begun = app.blocking(move |app| Ok(app.conversations.begin(learner.as_deref())?)).await?;
    Ok((StatusCode::CREATED, Json(Summary::of(&begun))))
}

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    summary: Summary,
    busy: bool,
    error: Option<Failure>,
    learner: Option<Progress>,
    messages: Vec<Shown>,
}

#[derive(Serialize)]
struct Shown {
    number: usize,
    #[serde(flatten)]
    message: SavedMessage,
    blocks: Vec<Markup>,
}

async fn show(State(app): State<App>, Path(id): Path<i64>) -> Answer<Json<Details>> {
    app.blocking(move |app| {
        let Transcript { conversation, messages, is_busy } = app.conversations.transcript(id)?;
        let shown = (1..).zip(messages).map(|(number, message)| {
            let blocks = if message.speaker == Party::Assistant { markdown::parse(&message.text) } else { Vec::new() };
            Shown { number, message, blocks }
        });
        Ok(Json(Details {
            summary: Summary::of(&conversation),
            busy: is_busy,
            error: conversation.failure,
            learner: conversation
                .learner
                .map(|name| tutor::progress(&app.store, Seat { learner: &name, lesson: Some(id) }))
                .transpose()?,
            messages: shown.collect(),
        }))
    })
    .await
}

async fn delete(State(app): State<App>, Path(id): Path<i64>) -> Answer<StatusCode> {
    app.blocking(move |app| Ok(app.conversations.delete(id)?)).await.map(|()| StatusCode::NO_CONTENT)
}

async fn stop(State(app): State<App>, Path(id): Path<i64>) -> Answer<StatusCode> {
    app.blocking(move |app| Ok(app.conversations.stop(id)?)).await.map(|()| StatusCode::ACCEPTED)
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Exercise,
    Hint,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Saying {
    #[serde(default)]
    text: String,
    action: Option<Action>,
}

async fn say(State(app): State<App>, Path(id): Path<i64>, Json(saying): Json<Saying>) -> Answer<StatusCode> {
    let speech = match saying.action {
        None => Speech::Say(saying.text),
        Some(Action::Exercise) => Speech::Exercise(saying.text),
        Some(Action::Hint) => Speech::Hint(saying.text),
    };
    app.blocking(move |app| start_turn(app, id, speech)).await
}

fn start_turn(app: &App, id: i64, speech: Speech) -> Answer<StatusCode> {
    let settings = app.daemon.settings();
    let mut secrets = known_secrets(&settings)?;
    secrets.add(app.token.expose());
    app.conversations.say(id, speech, settings, secrets)?;
    Ok(StatusCode::ACCEPTED)
}

async fn hand_in(
    State(app): State<App>,
    Path(id): Path<i64>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Answer<StatusCode> {
    let body = body.map_err(|rejection| {
        let most = format!("hand in {} MiB at most, with just your source files", Submission::MAX_BYTES >> 20);
        Refusal::new(rejection.status(), "the work is too large, or came only in part", most)
    })?;
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let read = match content_type.split(';').next().unwrap_or_default().trim().to_lowercase().as_str() {
        "application/zip" => Submission::from_zip,
        "application/json" => submission_from_json,
        _ => {
            let hint = "send application/zip or application/json";
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the work is of an unknown type", hint));
        }
    };
    app.blocking(move |app| start_turn(app, id, Speech::hand_in(read(&body)?))).await
}

fn submission_from_json(body: &[u8]) -> Result<Submission> {
    #[derive(Deserialize)]
    struct Upload {
        files: Vec<File>,
    }
    #[derive(Deserialize)]
    struct File {
        path: String,
        base64: String,
    }
    let malformed = |why: String| Error::usage(title(&why, 300)).hint(r#"send {"files": [{"path": …, "base64": …}]}"#);
    let Upload { files } = serde_json::from_slice(body).map_err(|cause| malformed(cause.to_string()))?;
    let decode = |File { path, base64 }| match BASE64_STANDARD.decode(base64) {
        Ok(bytes) => Ok((path, bytes)),
        Err(cause) => Err(malformed(format!("the content of {path} is not base64: {cause}"))),
    };
    Submission::from_files(files.into_iter().map(decode).collect::<Result<_>>()?)
}

async fn live(State(app): State<App>, Path(id): Path<i64>) -> Answer<Json<serde_json::Value>> {
    app.blocking(move |app| Ok(Json(json!({"live": app.conversations.live(id)})))).await
}

async fn events(State(app): State<App>, Path(id): Path<i64>) -> Answer<Response> {
    app.blocking(move |app| Ok(app.conversations.find(id)?)).await?;
    let mut told = None;
    polling(&app, LIVE_PERIOD, move |app| {
        let live = app.conversations.live(id);
        let is_new = told.replace(live.clone()).as_ref() != Some(&live);
        Ok(is_new.then(|| Sent::Named("live", json!(live))).into_iter().collect())
    })
}
