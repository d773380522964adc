use chrono::{DateTime, Utc};
use clap::Args;

use super::{Common, signals};
use crate::daemon::{self, Clock};
use crate::error::Result;

#[derive(Args)]
pub struct Daemon {
    /// Start the schedules' clock at this time, to try them out
    #[arg(long, value_name = "TIME", value_parser = super::schedule::parse_time)]
    from: Option<DateTime<Utc>>,
    /// How the daemon starts each run
    #[arg(long, hide = true)]
    worker: bool,
}

impl Daemon {
    pub fn execute(self, common: &Common) -> Result<()> {
        let cancel = signals::cancel_on_signal()?;
        if self.worker {
            return daemon::work(cancel);
        }
        let settings = common.settings()?;
        let _ = tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).with_target(false).try_init();
        daemon::serve(settings, self.from.map(Clock::starting_at).unwrap_or_default(), &cancel)
    }
}
