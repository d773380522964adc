//! Notifications, to a webhook and to the user's own command.

mod command;
mod webhook;

use std::path::PathBuf;

use serde::Serialize;

use crate::config::{Occasion, Settings};
use crate::run::{Run, Status};
use crate::text::{clip, inert};

#[derive(Serialize)]
pub struct Notice {
    pub event: Occasion,
    pub message: String,
    pub run: String,
    pub job: Option<String>,
    pub workspace: String,
    pub status: Status,
    pub verified: bool,
    pub question: Option<i64>,
    pub report: Option<PathBuf>,
}

impl Notice {
    pub fn new(event: Occasion, run: &Run, message: String) -> Self {
        Self {
            event,
            message,
            run: run.id.clone(),
            job: run.job.clone(),
            workspace: run.workspace.display().to_string(),
            status: run.status,
            verified: run.verified(),
            question: None,
            report: None,
        }
    }

    /// Gives back what went wrong, as warnings.
    pub fn send(mut self, settings: &Settings) -> Vec<String> {
        let config = &settings.config.notify;
        if !config.on.contains(&self.event) {
            return Vec::new();
        }
        let (secrets, timeout) = (settings.secrets(), config.timeout);
        self.message = clip(&inert(&secrets.redact(&self.message)), 3000);
        let post = || settings.webhook()?.map_or(Ok(()), |hook| webhook::post(&hook.0, &self, timeout));
        let faults = std::thread::scope(|scope| {
            let running = config.command.as_ref().map(|script| scope.spawn(|| command::run(script, &self, timeout)));
            [("webhook", post().err()), ("command", running.and_then(|thread| thread.join().ok()?.err()))]
        });
        let warning = |(way, why): (&str, Option<String>)| {
            Some(format!("the notification's {way} failed: {}", secrets.redact(&why?)))
        };
        faults.into_iter().filter_map(warning).collect()
    }
}

/// Tells why the job of `run` starts no other. It returns at once, and logs a failure.
pub fn notify_of_job(event: Occasion, settings: &Settings, run: &Run, text: &str) {
    let message = format!("Job {}: {text}", run.job.as_deref().unwrap_or_default());
    let (notice, settings) = (Notice::new(event, run, message), settings.clone());
    std::thread::spawn(move || notice.send(&settings).iter().for_each(|fault| tracing::warn!("{fault}")));
}
