//! What the daemon's settings say: the workspace, and the schedules, watches and inboxes.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::app::App;
use super::error::{Answer, Refusal};
use crate::daemon::{JobStanding, Trigger};
use crate::error::Result;
use crate::store::Failure;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/info", get(info))
        .route("/jobs", get(list))
        .route("/jobs/{name}/run", post(run_now))
        .route("/schedules", get(schedules))
}

async fn info(State(app): State<App>) -> Answer<Json<Value>> {
    let workspace = app.blocking(|app| Ok(app.daemon.settings().workspace_root()?)).await?;
    let fault = app.daemon.fault.lock().clone().map(Failure::from);
    Ok(Json(
        json!({"version": env!("CARGO_PKG_VERSION"), "workspace": workspace.to_string_lossy(), "settings_error": fault}),
    ))
}

fn standings(app: &App) -> Result<Vec<JobStanding>> {
    app.daemon.jobs()?.iter().map(|job| job.standing(&app.store)).collect()
}

async fn list(State(app): State<App>) -> Answer<Json<Vec<JobStanding>>> {
    app.blocking(|app| Ok(Json(standings(app)?))).await
}

async fn schedules(app: State<App>) -> Answer<Json<Vec<JobStanding>>> {
    let mut jobs = list(app).await?;
    jobs.retain(|job| matches!(job.trigger, Trigger::Schedule { .. }));
    Ok(jobs)
}

async fn run_now(State(app): State<App>, Path(name): Path<String>) -> Answer<Json<Value>> {
    app.blocking(move |app| {
        let job = app.daemon.jobs()?.into_iter().find(|job| job.config.name == name);
        let job =
            job.ok_or(Refusal::new(StatusCode::NOT_FOUND, "there is no such job", "the settings may have changed"))?;
        Ok(Json(json!({"run": app.daemon.run_now(&app.store, &job).map_err(Refusal::conflict)?})))
    })
    .await
}
