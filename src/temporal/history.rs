//! What each message to a workflow does to its checkpoint. Commands replay that, since a query would need a worker.

use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;

use super::workflow::Lease;
use crate::error::Result;
use crate::run::{Resumption, Status};
use crate::store::{Checkpoint, from_json};

#[derive(Default)]
pub struct Replayed {
    pub checkpoint: Checkpoint,
    pub was_told_to_stop: bool,
}

pub fn replay(events: Vec<HistoryEvent>) -> Result<Replayed> {
    let mut replayed = Replayed::default();
    for attributes in events.into_iter().filter_map(|event| event.attributes) {
        let checkpoint = &mut replayed.checkpoint;
        match attributes {
            Attributes::WorkflowExecutionStartedEventAttributes(start) => *checkpoint = parse(start.input)?,
            Attributes::WorkflowExecutionUpdateAcceptedEventAttributes(update) => {
                let input = update.accepted_request.and_then(|request| request.input);
                if let Some(input) = input.filter(|input| input.name == "save") {
                    checkpoint.give_way_to(parse::<Lease>(input.args)?.checkpoint);
                }
            }
            Attributes::WorkflowExecutionSignaledEventAttributes(signal) => match signal.signal_name.as_str() {
                "answer" => _ = parse(signal.input).map(|(id, text)| checkpoint.note_answer(id, text))?,
                "resume" => checkpoint.take_terms(&parse(signal.input)?),
                _ => {}
            },
            Attributes::WorkflowExecutionCancelRequestedEventAttributes(_) => replayed.was_told_to_stop = true,
            _ => {}
        }
    }
    Ok(replayed)
}

fn parse<T: serde::de::DeserializeOwned>(input: Option<Payloads>) -> Result<T> {
    let first = input.and_then(|input| input.payloads.into_iter().next()).unwrap_or_default();
    from_json(&String::from_utf8_lossy(&first.data))
}

impl Checkpoint {
    /// The worker has not heard of answers that came after its lease.
    pub(super) fn give_way_to(&mut self, newer: Self) {
        for question in std::mem::replace(self, newer).questions {
            question.answer.into_iter().for_each(|text| _ = self.note_answer(question.id, text));
        }
    }

    /// The first answer counts.
    pub(super) fn note_answer(&mut self, id: i64, text: String) -> bool {
        let open = self.questions.iter_mut().find(|question| question.id == id && question.answer.is_none());
        open.map(|question| question.answer = Some(text)).is_some()
    }

    /// A verdict that is given, or is being reached, is that of the earlier terms.
    pub(super) fn take_terms(&mut self, terms: &Resumption) {
        if !self.run.status.has_ended() && self.run.status != Status::Running {
            terms.apply(&mut self.run);
        }
    }
}
