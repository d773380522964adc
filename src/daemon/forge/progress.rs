//! The one comment on an issue that tells how its work stands.

use super::feedback::MAX_ROUNDS;
use super::ticket::{Desk, takes_a_reply};
use crate::checklist::markdown::fenced;
use crate::engine::{MARK, inline, standing};
use crate::error::Result;
use crate::forge::{Comment, Issue, defused};
use crate::question::Question;
use crate::run::{Publication, Run, Status, TaskState, TaskStatus};
use crate::store::Ticket;
use crate::text::clip;

const MAX_TASKS: usize = 30;

impl Desk<'_> {
    pub(super) fn show_progress(&self, ticket: &mut Ticket, issue: &Issue, comments: &[Comment]) -> Result<()> {
        let (mark, run) = (format!("{MARK}progress -->"), self.run_of(ticket)?);
        let questions = run.iter().map(|run| self.store.questions_of(&run.id)).next().transpose()?.unwrap_or_default();
        let mut open: Vec<&Question> = questions.iter().filter(|question| question.answer.is_none()).collect();
        open.sort_by_key(|question| !takes_a_reply(question));
        let secrets = self.secrets()?;
        let run = run.map(|run| secrets.redact_within(run));
        let is_stale = !ticket.is_closed && ticket.digest != issue.digest();
        let parts = [
            run.as_ref().map(|run| account(ticket, run, !open.is_empty())),
            open.first().map(|question| asking(question, &secrets.redact(&question.text))),
            ticket.pull.map(|pull| format!("The pull request is #{pull}.")),
            is_stale.then(|| "This issue has changed since it was labelled. To have it worked on as it is now, add the label again.".to_owned()),
            (ticket.rounds >= MAX_ROUNDS && !ticket.is_closed).then(|| format!("That makes {MAX_ROUNDS} follow-ups. For more, add the label again.")),
        ];
        let body = format!("{mark}\n{}", parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"));
        match comments.iter().find(|comment| self.is_own(comment) && comment.body.starts_with(&mark)) {
            Some(shown) if shown.body.trim() == body.trim() => {}
            Some(shown) => self.forge.edit_comment(shown.id, &body).map(drop)?,
            None => self.forge.comment(ticket.issue, &body).map(drop)?,
        }
        ticket.asked = open.first().map(|question| question.id).or(ticket.asked);
        Ok(())
    }
}

/// Why a run is paused may name the operator's servers, so that stays on their machine.
fn account(ticket: &Ticket, run: &Run, is_asking: bool) -> String {
    let state = match (run.status, &run.publication) {
        _ if ticket.is_closed => "The issue or its pull request is closed, so the work has ended.".to_owned(),
        _ if is_asking => "It waits for an answer.".to_owned(),
        (_, Some(Publication::Clashing)) => {
            "Its work conflicts with commits that were pushed to its branch.".to_owned()
        }
        (Status::Queued | Status::Planned, _) => "It waits its turn.".to_owned(),
        (Status::Running, _) => "It is at work.".to_owned(),
        (Status::Paused, _) => "It is paused.".to_owned(),
        _ if run.branch().is_none() => format!("{} To try again, add the label again.", standing(run)),
        _ => standing(run),
    };
    let task = |state: &TaskState| {
        format!(
            "\n- [{}] {}",
            if state.status == TaskStatus::Done { 'x' } else { ' ' },
            inline(&state.task.description, 200)
        )
    };
    let tasks: String =
        run.states().filter(|state| state.status != TaskStatus::Dropped).take(MAX_TASKS).map(task).collect();
    format!("**Loopwright run {}.** {state}\n{tasks}", run.id).trim().to_owned()
}

fn asking(question: &Question, text: &str) -> String {
    let how = match takes_a_reply(question) {
        true => "A reply here from someone with write access answers it.".to_owned(),
        false => format!(
            "No comment can grant this. Whoever runs Loopwright can, with `loopwright answer {} yes`.",
            question.id
        ),
    };
    format!("{}\n\n{how}", fenced("text", &defused(&clip(text, 4000))).trim_end())
}
