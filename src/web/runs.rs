//! Runs: listing, starting, showing and steering them.

use std::path::PathBuf;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::app::App;
use super::error::{Answer, Refusal};
use crate::config::Settings;
use crate::engine::{NewRun, RunDetails, known_secrets, list_runs, true_status};
use crate::error::{Error, Result};
use crate::question::NoteKind;
use crate::run::{Options, Run};
use crate::secrets::Secrets;
use crate::text::title;

const MAX_WORDS_BYTES: usize = 8000;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/runs", get(list).post(start))
        .route("/runs/{id}", reading(show))
        .route("/runs/{id}/stop", steering(stop))
        .route("/runs/{id}/resume", post(resume))
        .route("/runs/{id}/tell", post(tell))
}

/// With the run found, bad input can only mean that its state does not allow the act.
type Act = fn(&App, &Run) -> Result<Value>;

fn reading(act: Act) -> MethodRouter<App> {
    get(move |State(app), Path(id)| act_on(app, id, act))
}

fn steering(act: Act) -> MethodRouter<App> {
    post(move |State(app), Path(id)| act_on(app, id, act))
}

async fn act_on(app: App, id: String, act: Act) -> Answer<Json<Value>> {
    app.blocking(move |app| act(app, &find(app, &id)?).map(Json).map_err(Refusal::conflict)).await
}

pub fn find(app: &App, id: &str) -> Answer<Run> {
    app.store.find_run(Some(&title(id, 100)), "".as_ref()).map_err(Refusal::missing)
}

/// The daemon's stand in where the run's own are broken, so that it can still be read and undone.
pub fn settings_of(app: &App, run: &Run) -> Settings {
    let mut settings = app.daemon.settings_of(run).unwrap_or_else(|_| Settings::clone(&app.daemon.settings()));
    settings.overrides.workspace = Some(run.workspace.clone());
    settings
}

/// It searches the workspace for `.env` files, which is too slow for a route that is polled.
pub fn secrets_of(app: &App, run: &Run) -> Secrets {
    let settings = settings_of(app, run);
    known_secrets(&settings).unwrap_or_else(|_| settings.secrets())
}

#[derive(Deserialize)]
struct Page {
    limit: Option<u32>,
}

async fn list(State(app): State<App>, Query(page): Query<Page>) -> Answer<Json<Value>> {
    let runs = app.blocking(move |app| Ok(list_runs(&app.store, None, page.limit.unwrap_or(100))?)).await?;
    Ok(Json(json!({"runs": runs, "daemon": true})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    objective: String,
    check: Option<String>,
    workspace: Option<PathBuf>,
    #[serde(default)]
    isolate: bool,
    #[serde(default)]
    commit: bool,
    research: Option<bool>,
}

async fn start(State(app): State<App>, Json(request): Json<Request>) -> Answer<(StatusCode, Json<Value>)> {
    app.blocking(move |app| {
        let Request { objective, check, workspace, isolate, commit, research } = request;
        let settings = settings_in(&app.daemon.settings(), workspace)?;
        let options = Options { isolate, commit, research, ..Options::default() };
        Ok(queue(app, &settings, NewRun { objective, check, options, ..NewRun::default() })?)
    })
    .await
}

pub fn queue(app: &App, settings: &Settings, new: NewRun) -> Result<(StatusCode, Json<Value>)> {
    let objective = known_secrets(settings)?.redact(&new.objective).into_owned();
    let (_, run) = NewRun { objective, ..new }.enqueue(settings)?;
    app.daemon.urge(&run.id);
    Ok((StatusCode::CREATED, Json(json!({"run": run.id}))))
}

pub fn optional_body<T: Default + DeserializeOwned>(body: &[u8]) -> Result<T> {
    let given = if body.is_empty() { Ok(None) } else { serde_json::from_slice(body) };
    given.map(Option::unwrap_or_default).map_err(|cause| {
        Error::usage(format!("the body is not valid: {cause}"))
            .hint("send none, or what docs/api.md lists for the route")
    })
}

/// As for a job, the daemon's `check`, `setup` and `allow_edit` do not apply in another workspace.
fn settings_in(daemon: &Settings, workspace: Option<PathBuf>) -> Result<Settings> {
    let mut settings = daemon.clone();
    let Some(named) = workspace else { return Ok(settings) };
    let folder = named.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or(named);
    if !folder.is_absolute() || !folder.is_dir() {
        let folder = title(&folder.to_string_lossy(), 200);
        return Err(Error::usage(format!("the workspace {folder:?} is not the full path of a folder"))
            .hint("name a folder that exists, starting with / or ~/"));
    }
    settings.overrides.workspace = Some(folder);
    settings.overrides.is_borrowed = settings.workspace_root()? != daemon.workspace_root()?;
    Ok(settings)
}

fn show(app: &App, run: &Run) -> Result<Value> {
    let mut shown = json!(RunDetails::of(&app.store, run, None)?);
    shown["in_queue"] = app.store.is_queued(&run.id)?.into();
    Ok(settings_of(app, run).secrets().redact_within(shown))
}

fn stop(app: &App, run: &Run) -> Result<Value> {
    let run = crate::daemon::stop(&app.store, run)?;
    app.announce_change();
    Ok(json!({"run": run.id, "status": true_status(&app.store, run.status, &run.workspace)}))
}

/// Like a new run, it may name the check but lift no protection.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    check: Option<String>,
}

async fn resume(State(app): State<App>, Path(id): Path<String>, body: Bytes) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let run = find(app, &id)?;
        let Terms { check } = optional_body(&body)?;
        app.daemon.resume(&app.store, &run, check.as_deref()).map_err(Refusal::conflict)?;
        Ok(Json(json!({"run": run.id})))
    })
    .await
}

/// What a person says to a run.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub text: String,
}

impl Words {
    pub fn redacted(&self, secrets: &Secrets) -> Answer<String> {
        if self.text.len() > MAX_WORDS_BYTES {
            let status = StatusCode::PAYLOAD_TOO_LARGE;
            return Err(Refusal::new(status, "the text is over 8 kB", "say it in a sentence or two"));
        }
        Ok(secrets.redact(&self.text).into_owned())
    }
}

async fn tell(State(app): State<App>, Path(id): Path<String>, Json(words): Json<Words>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let (run, kind) = (find(app, &id)?, NoteKind::Instruction);
        let text = words.redacted(&secrets_of(app, &run))?;
        let refusal = if text.trim().is_empty() { Refusal::from } else { Refusal::conflict };
        app.store.add_note(&run.id, kind, &text).map_err(refusal)?;
        Ok(Json(json!({"run": run.id, "kind": kind})))
    })
    .await
}
