//! What the settings say: the workspace, and the schedules.

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use chrono::Utc;
use serde_json::{Value, json};

use super::app::App;
use super::error::Answer;
use crate::config::JobConfig;

const NEXT_TIMES: usize = 3;

pub fn routes() -> Router<App> {
    Router::new().route("/info", get(info)).route("/schedules", get(list))
}

async fn info(State(app): State<App>) -> Answer<Json<Value>> {
    let workspace = app.blocking(|app| Ok(app.daemon.settings().workspace_root()?)).await?;
    Ok(Json(json!({"version": env!("CARGO_PKG_VERSION"), "workspace": workspace.to_string_lossy()})))
}

async fn list(State(app): State<App>) -> Answer<Json<Vec<Value>>> {
    app.blocking(|app| app.daemon.settings().config.schedule.iter().map(describe).collect()).await.map(Json)
}

fn describe(job: &JobConfig) -> Answer<Value> {
    let cron = job.timing()?;
    let times = std::iter::successors(cron.after(Utc::now()), |time| cron.after(*time));
    let next: Vec<_> = times.take(NEXT_TIMES).collect();
    Ok(
        json!({"name": job.name, "cron": job.cron, "timezone": cron.zone.name(), "objective": job.objective, "next": next}),
    )
}
