use chrono::{DateTime, Utc};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::service::{Manager, NATIVE_MANAGER, Service};
use super::{Common, log, output, signals};
use crate::daemon::{self, Clock, Handle};
use crate::error::Result;
use crate::web::Server;

#[derive(Args)]
pub struct Daemon {
    /// Start the schedules' clock at this time, to try them out
    #[arg(long, value_name = "TIME", value_parser = super::schedule::parse_time)]
    from: Option<DateTime<Utc>>,
    /// Print a service file that runs the daemon from this folder, and exit
    #[arg(long, value_name = "MANAGER", num_args = 0..=1, default_missing_value = NATIVE_MANAGER, conflicts_with = "from")]
    print_service: Option<Manager>,
    /// How the daemon starts each run
    #[arg(long, hide = true)]
    worker: bool,
    /// How the daemon starts each turn of a conversation
    #[arg(long, hide = true)]
    turn: bool,
    /// How `worker` starts each stretch of a run
    #[arg(long, hide = true)]
    stretch: bool,
}

impl Daemon {
    pub fn execute(self, common: &Common) -> Result<()> {
        if self.worker {
            return daemon::work(signals::cancel_on_signal()?);
        }
        if self.stretch {
            return crate::temporal::work(signals::cancel_on_signal()?);
        }
        if self.turn {
            return crate::conversation::take_turn(signals::cancel_on_signal()?);
        }
        let settings = common.settings()?;
        if let Some(manager) = self.print_service {
            output::print_styled(&Service::new(&settings, common.json)?.file_for(manager));
            return Ok(());
        }
        let cancel = signals::cancel_on_signal()?;
        log::hand_to_daemon(&settings, common.json)?;
        let clock = self.from.map(Clock::starting_at).unwrap_or_default();
        let has_page = settings.config.web.enabled;
        daemon::serve(settings, clock, &cancel, |handle| has_page.then(|| open_page(handle, &cancel)))
    }
}

/// The daemon does its work with or without the page.
fn open_page(daemon: Handle, cancel: &CancellationToken) -> Option<Server> {
    let started = Server::start(daemon, cancel);
    match &started {
        Ok(server) => log::tell_off_the_record(&format!("the page is at {}", server.address.link())),
        Err(error) => tracing::warn!(hint = error.hint, "the page is not served, but runs go on: {error}"),
    }
    started.ok()
}
