//! One run in a process of its own, so that its memory, its model and any crash go with it.

use std::io::Write;
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::Sender;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Job, Message};
use crate::child;
use crate::config::{Overrides, Settings, Sources, state_folder};
use crate::engine::{Engine, Host, Nobody};
use crate::error::{IoContext, Result};
use crate::run::Run;
use crate::store::{Store, to_json};
use crate::text::title;
use crate::workspace::WorkspaceLock;

/// The first line of a worker's input.
#[derive(Serialize, Deserialize)]
struct Order {
    run: String,
    overrides: Overrides,
    sources: Sources,
}

pub(super) fn spawn(run: &str, settings: &Settings, messages: Sender<Message>) -> Result<Option<ChildStdin>> {
    let order = Order { run: run.to_owned(), overrides: settings.overrides.clone(), sources: settings.sources.clone() };
    let order = to_json(&order)?;
    let mut child =
        child::command("--worker")?.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().cannot("start a run")?;
    let mut leash = child.stdin.take();
    let run = run.to_owned();
    std::thread::spawn(move || {
        let failure = child.wait_with_output().ok().filter(|output| !matches!(output.status.code(), Some(0 | 1)));
        let cause = failure.map(|output| match String::from_utf8_lossy(&output.stderr) {
            said if said.is_empty() => format!("its process ended with {}", output.status),
            said => title(&said, 500),
        });
        messages.send(Message::Exited { run, cause })
    });
    // If the process has died already, that is reported.
    let _ = leash.as_mut().map(|leash| writeln!(leash, "{order}"));
    Ok(leash)
}

/// The worker's side. The end of its input stops the run.
pub fn work(cancel: CancellationToken) -> Result<()> {
    let on_end = cancel.clone();
    let order: Order = child::take_order(move || on_end.cancel())?;
    let store = Store::open(&state_folder()?)?;
    let mut run = store.find_run(Some(&order.run), "".as_ref())?;
    let host = Host { front: &Nobody, cancel };
    let settings = settings_for(&run, order.overrides, order.sources);
    if run.status.has_ended() {
        return crate::engine::push_work(&settings?, &store, &mut run);
    }
    // A run that was queued from the start has `yes` already. One that began at a terminal must not gain it.
    let engine = settings.clone().and_then(|settings| Engine::resume(settings, run.clone(), Default::default(), host));
    match engine {
        // It was stopped while this process was starting.
        Ok(_) if !store.is_queued(&run.id)? => Ok(()),
        Ok(engine) => engine.drive().error.map_or(Ok(()), Err),
        Err(error) if WorkspaceLock::is_held(&run.workspace, store.folder()) => Err(error),
        Err(error) => crate::engine::refuse_to_start(&store, settings.ok().as_ref(), &run.id, error),
    }
}

/// A run that was added without a settings file of its own borrows the daemon's.
pub(super) fn settings_for(run: &Run, mut overrides: Overrides, mut sources: Sources) -> Result<Settings> {
    let mut own = run.overrides.clone();
    let daemon = Settings::from_sources(overrides.clone(), sources.clone())?;
    // The run keeps what it is given, so these would pile up with each resumption.
    overrides.set.retain(|assignment| !own.set.contains(assignment));
    let began_elsewhere =
        run.unstarted.is_none() && run.job.is_none() && (!run.options.yes || own.config != overrides.config);
    if began_elsewhere {
        overrides.set.retain(|assignment| assignment.split(['.', '=']).next().is_some_and(is_lent));
    }
    if began_elsewhere && own.config.is_none() {
        let mut table: toml::Table = sources.project.text.parse().unwrap_or_default();
        table.retain(|key, _| is_lent(key));
        sources.project.text = table.to_string();
        return Settings::from_sources(own.over(Overrides { config: None, ..overrides }), sources);
    }
    if own.config.is_some() && own.config != overrides.config {
        return Settings::load(own.over(Overrides { config: None, ..overrides }));
    }
    // A job's run follows its job as that is now, so that a raised budget lets it go on.
    let mut jobs = daemon.config.jobs();
    let job = jobs.find(|job| Some(&job.name) == run.job.as_ref()).map(|job| Job::new(job, &daemon)).transpose()?;
    if let Some(job) = job.filter(|job| job.workspace == run.workspace) {
        return Settings::from_sources(job.settings.overrides, sources);
    }
    if own.config.is_none() {
        own.is_borrowed = daemon.workspace_root()? != run.workspace;
    }
    Settings::from_sources(own.over(overrides), sources)
}

/// The tables that a run which began under other settings takes from the daemon's. None of them grants anything.
fn is_lent(table: &str) -> bool {
    matches!(table.trim(), "model" | "models" | "routing" | "roles" | "budget")
}
