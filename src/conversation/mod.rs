//! Saved conversations, with the model or the tutor, and the turns that are under way in them.

mod process;
mod speech;
mod turn;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use parking_lot::{Condvar, Mutex};

pub use speech::Speech;
pub use turn::take_turn;

use self::process::{Answer, Order, Signs};
use crate::config::Settings;
use crate::engine::{Live, NewRun, live_reply};
use crate::error::{Error, IoContext, Result};
use crate::secrets::Secrets;
use crate::store::{Conversation, Failure, Party, SavedMessage, Store};

const MAX_TURNS_AT_ONCE: usize = 3;
const MAX_MESSAGES: usize = 1000;
/// So many of the latest messages are given to a turn, which trims them further to its model's window.
const REMEMBERED_MESSAGES: usize = 100;
/// It ends the part of an answer that was written before Stop.
const STOPPED: &str = "\n\n*Stopped here.*";

pub enum Refusal {
    Missing(Error),
    /// The conversation has a turn under way.
    Busy(Error),
    /// Too many others have.
    Crowded(Error),
    Other(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub struct Transcript {
    pub conversation: Conversation,
    pub messages: Vec<SavedMessage>,
    pub is_busy: bool,
}

pub struct Conversations {
    store: Store,
    /// Held across each write that starts or ends a turn, so that a reader sees the two agree.
    /// Being busy is not stored, and so cannot outlast the daemon.
    turns: Mutex<HashMap<i64, UnderWay>>,
    turn_ended: Condvar,
}

struct UnderWay {
    /// Dropping it stops the turn.
    leash: Option<Sender<()>>,
    signs: Signs,
    is_lesson: bool,
}

impl Conversations {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self { store, turns: Mutex::default(), turn_ended: Condvar::new() })
    }

    /// A lesson for this learner, or else a chat.
    pub fn begin(&self, learner: Option<&str>) -> Result<Conversation> {
        self.store.add_conversation(learner.map(crate::tutor::valid_name).transpose()?)
    }

    pub fn find(&self, id: i64) -> Result<Conversation, Refusal> {
        let missing = || Error::usage(format!("there is no conversation {id}")).hint("it may have been deleted");
        self.store.conversation(id)?.ok_or_else(|| Refusal::Missing(missing()))
    }

    pub fn transcript(&self, id: i64) -> Result<Transcript, Refusal> {
        let turns = self.turns.lock();
        let (mut conversation, is_busy) = (self.find(id)?, turns.contains_key(&id));
        conversation.failure.take_if(|_| is_busy);
        Ok(Transcript { conversation, messages: self.store.messages(id)?, is_busy })
    }

    pub fn live(&self, id: i64) -> Option<Live> {
        let (signs, is_lesson) = self.turns.lock().get(&id).map(|turn| (turn.signs.clone(), turn.is_lesson))?;
        let Live { role, text } = live_reply(&self.store, &signs.run)?;
        let text = match text {
            text if text.is_empty() => signs.delay,
            // The tutor's model writes solutions and tests that the learner must not see.
            _ if is_lesson => String::new(),
            text => text,
        };
        Some(Live { role, text })
    }

    /// Saves the user's message and starts the turn that answers it.
    pub fn say(
        self: &Arc<Self>,
        id: i64,
        speech: Speech,
        settings: Arc<Settings>,
        secrets: Secrets,
    ) -> Result<(), Refusal> {
        let mut turns = self.turns.lock();
        let Conversation { learner, .. } = self.find(id)?;
        let is_lesson = learner.is_some();
        speech.validate(is_lesson)?;
        if turns.contains_key(&id) {
            let busy = Error::usage("the last message is still being answered");
            return Err(Refusal::Busy(busy.hint("wait for the answer, or stop it")));
        }
        if turns.len() >= MAX_TURNS_AT_ONCE {
            let crowded = Error::usage(format!("{MAX_TURNS_AT_ONCE} other conversations are being answered"));
            return Err(Refusal::Crowded(crowded.hint("wait for one of them, or stop it")));
        }
        let mut earlier = self.store.messages(id)?;
        if earlier.len() >= MAX_MESSAGES {
            let full = Error::usage(format!("a conversation holds {MAX_MESSAGES} messages at most"));
            return Err(full.hint("start a new one").into());
        }
        earlier = answered(earlier);
        earlier.drain(..earlier.len().saturating_sub(REMEMBERED_MESSAGES));

        let speech = speech.redacted(&secrets);
        let said = SavedMessage { speaker: Party::User, text: secrets.redact(&speech.wording()).into(), run: None };
        // What stays on record unless the turn gets to its end.
        let cut_short = Error::interrupted().hint("the daemon stopped before it had answered; send your message again");
        self.store.advance_conversation(id, Some(&said), Some(&cut_short.into()))?;

        let (overrides, sources) = (settings.overrides.clone(), settings.sources.clone());
        let order = Order { conversation: id, learner, earlier, speech, overrides, sources };
        let ((leash, stopped), conversations) = (mpsc::channel(), self.clone());
        let see_through = move || conversations.see_through(order, stopped, &settings, &secrets);
        std::thread::Builder::new().spawn(see_through).cannot("start a turn")?;
        turns.insert(id, UnderWay { leash: Some(leash), signs: Signs::default(), is_lesson });
        Ok(())
    }

    fn see_through(&self, order: Order, stopped: Receiver<()>, settings: &Settings, secrets: &Secrets) {
        let id = order.conversation;
        let answer = match order.speech.run_command().filter(|_| order.learner.is_none()) {
            Some(objective) => Ok(Answer { text: String::new(), objective: Some(objective.to_owned()) }),
            None => process::carry_out(order, stopped, |signs| {
                self.turns.lock().entry(id).and_modify(|turn| turn.signs = signs.clone());
            }),
        };
        let stopped = self.turns.lock().get(&id).filter(|turn| turn.leash.is_none()).map(|turn| turn.signs.clone());
        let (said, failure) = match answer {
            // An answer that came too late is kept, since the tutor may have recorded it, but starts nothing.
            Ok(Answer { objective: Some(_), .. }) | Err(_) if stopped.is_some() => {
                let written = stopped.map(|signs| secrets.redact(signs.written.trim()).into_owned());
                let text = written.filter(|text| !text.is_empty()).map(|text| text + STOPPED);
                let said = text.map(|text| SavedMessage { speaker: Party::Assistant, text, run: None });
                (said, Some(Error::usage("the answer was stopped").hint("send a message to go on").into()))
            }
            Ok(answer) => act_on(secrets.redact_within(answer), settings),
            Err(failure) => (None, Some(failure)),
        };
        let mut turns = self.turns.lock();
        if let Err(fault) = self.store.advance_conversation(id, said.as_ref(), secrets.redact_within(failure).as_ref())
        {
            tracing::error!(conversation = id, "an answer was not saved: {fault}");
        }
        turns.remove(&id);
        self.turn_ended.notify_all();
    }

    /// Returns at once; the conversation is busy until the turn has put back what it changed.
    pub fn stop(&self, id: i64) -> Result<(), Refusal> {
        self.turns.lock().entry(id).and_modify(|turn| turn.leash = None);
        self.find(id).map(drop)
    }

    /// Returns once every turn has ended.
    pub fn stop_all(&self) {
        let mut turns = self.turns.lock();
        while !turns.is_empty() {
            turns.values_mut().for_each(|turn| turn.leash = None);
            self.turn_ended.wait(&mut turns);
        }
    }

    /// Waits for its turn to end, which could otherwise log a prompt afterwards.
    pub fn delete(&self, id: i64) -> Result<(), Refusal> {
        let mut turns = self.turns.lock();
        while let Some(turn) = turns.get_mut(&id) {
            turn.leash = None;
            self.turn_ended.wait(&mut turns);
        }
        if let Some(learner) = self.find(id)?.learner {
            crate::tutor::forget_lesson(&self.store, crate::tutor::Seat { learner: &learner, lesson: Some(id) })?;
        }
        Ok(self.store.delete_conversation(id)?)
    }
}

/// Leaves out each message whose turn was stopped or failed, lest the model do what was withdrawn.
fn answered(messages: Vec<SavedMessage>) -> Vec<SavedMessage> {
    let is_exchange = |pair: &&[SavedMessage]| {
        pair[0].speaker == Party::User && pair[1].speaker == Party::Assistant && !pair[1].text.ends_with(STOPPED)
    };
    messages.windows(2).filter(is_exchange).flatten().cloned().collect()
}

/// Queues the run that an answer asks for.
fn act_on(Answer { mut text, objective }: Answer, settings: &Settings) -> (Option<SavedMessage>, Option<Failure>) {
    let queued = objective.map(|objective| NewRun { objective, ..NewRun::default() }.enqueue(settings)).transpose();
    let (run, failure) = match queued {
        Ok(queued) => (queued.map(|(_, run)| run.id), None),
        Err(error) => (None, Some(Error { message: format!("no run was queued: {error}"), ..error })),
    };
    if text.is_empty() && run.is_some() {
        text = "The run is queued.".to_owned();
    }
    let silence = || text.is_empty().then(|| Error::stuck("the model's answer was empty"));
    let failure = failure.or_else(silence).map(Failure::from);
    ((!text.is_empty()).then_some(SavedMessage { speaker: Party::Assistant, text, run }), failure)
}
