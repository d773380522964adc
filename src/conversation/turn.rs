//! One turn, as its own process sees it.

use std::io::Write;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::process::{Answer, News, Order};
use crate::child;
use crate::config::{Settings, state_folder};
use crate::engine::{self, Front, Host, Said, true_status};
use crate::error::{Error, Kind, Result};
use crate::events::Event;
use crate::model::{Message, Speaker};
use crate::run::label;
use crate::store::{Failure, Party, SavedMessage, Store, to_json};
use crate::text::{pattern, title};
use crate::tutor::{self, Seat};

/// A turn that takes longer to stop is ended as by a crash, from which the workspace recovers.
const STOP_PATIENCE: Duration = Duration::from_secs(10);

pub fn take_turn(cancel: CancellationToken) -> Result<()> {
    let on_end = cancel.clone();
    let order = child::take_order(move || {
        on_end.cancel();
        std::thread::sleep(STOP_PATIENCE);
        std::process::exit(Kind::Interrupted.exit_code().into());
    })?;
    tell(&News::Ended(answer(order, cancel).map_err(as_failure)));
    Ok(())
}

fn answer(order: Order, cancel: CancellationToken) -> Result<Answer> {
    let Order { conversation, learner, earlier, speech, overrides, sources } = order;
    let settings = Settings::from_sources(overrides, sources)?;
    let page = Page { store: Store::open(&state_folder()?)?, conversation };
    let earlier: Vec<Message> = earlier.into_iter().flat_map(|saved| recalled(saved, &page.store)).collect();
    let host = Host { front: &page, cancel };
    let Said { text, objective } = match learner {
        Some(learner) => {
            let seat = Seat { learner: &learner, lesson: Some(conversation) };
            Said {
                text: tutor::respond(settings, seat, &earlier, speech.for_tutor()?, host)?.markdown(),
                objective: None,
            }
        }
        None => engine::answer_in_chat(settings, &earlier, &speech.wording(), host)?,
    };
    Ok(Answer { text, objective })
}

/// The message, and how the run that it queued stands now.
fn recalled(SavedMessage { speaker, text, run }: SavedMessage, store: &Store) -> impl Iterator<Item = Message> {
    let news = run.and_then(|id| store.find_run(Some(&id), "".as_ref()).ok()).map(|run| {
        let status = label(true_status(store, run.status, &run.workspace));
        let reason = run.reason.map(|reason| format!(": {}", title(&reason, 300))).unwrap_or_default();
        Message::new(Speaker::User, format!("[The run for \"{}\" is {status}{reason}]", title(&run.objective, 200)))
    });
    let speaker = if speaker == Party::User { Speaker::User } else { Speaker::Assistant };
    std::iter::once(Message::new(speaker, text)).chain(news)
}

/// Hints are worded for runs, but a turn cannot be resumed.
fn as_failure(Error { message, hint, .. }: Error) -> Failure {
    let resume = pattern!("(?:run )?`loopwright resume`");
    Failure { message, hint: hint.map(|hint| resume.replace(&hint, "send your message again").into_owned()) }
}

/// Where the daemon is gone, the end of the input says so.
fn tell(news: &News) {
    let _ = to_json(news).map(|line| writeln!(std::io::stdout(), "{line}"));
}

struct Page {
    store: Store,
    conversation: i64,
}

impl Front for Page {
    fn event(&self, event: &Event) {
        tell(&News::Delay(match event {
            Event::Waiting { reason, seconds } => format!("{reason}; waiting {seconds:.0} s"),
            Event::Progress { activity, done_bytes, total_bytes } => {
                format!("{activity}: {} of {} MB", done_bytes / 1_000_000, total_bytes / 1_000_000)
            }
            _ => String::new(),
        }));
    }

    fn cut_short(&self, written: &str) {
        tell(&News::Written(written.to_owned()));
    }

    fn logs_under(&self, run: &str) -> Result<()> {
        tell(&News::LogsUnder(run.to_owned()));
        self.store.add_conversation_log(self.conversation, run)
    }
}
