//! Writing to the two streams. A closed pipe is not an error.

use std::io::Write;

use console::style;

use crate::error::{Error, Kind};
use crate::text::inert;

/// Prints a result, with any control character in it made harmless.
pub fn print(text: &str) {
    print_styled(&inert(text));
}

pub fn print_styled(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end_matches('\n'));
}

pub fn print_json(value: &impl serde::Serialize) {
    print_styled(&serde_json::to_string(value).unwrap_or_default());
}

pub fn progress(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

pub fn warn(message: &str) {
    progress(&format!("{} {}", style("warning:").yellow().bold().for_stderr(), inert(message)));
}

pub fn report(error: &Error) {
    let label = match error.kind {
        Kind::Paused | Kind::Parked | Kind::Interrupted => style("paused:").yellow(),
        _ => style("error:").red(),
    };
    progress(&format!("{} {}", label.bold().for_stderr(), inert(&error.message)));
    if let Some(hint) = &error.hint {
        progress(&format!("  hint: {}", inert(hint)));
    }
}

/// `LOOPWRIGHT_LOG=debug` logs to standard error. Other crates stay silent: they log bodies unredacted.
pub fn start_logging() {
    use tracing_subscriber::prelude::*;
    if let Some(level) = std::env::var("LOOPWRIGHT_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok()) {
        let ours = tracing_subscriber::filter::Targets::new().with_target("loopwright", level);
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(console::colors_enabled_stderr());
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
}
