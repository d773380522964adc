//! One labelled issue: starting its run, passing on what maintainers say, and ending it.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use tracing::info;

use crate::daemon::{Job, discard};
use crate::engine::{Follows, MARK, NewRun, known_secrets, settle};
use crate::error::Result;
use crate::forge::{Comment, Forge, Issue, Labelling, Pull};
use crate::question::{Answer, NoteKind, Question, QuestionKind};
use crate::run::{Fate, Publication, PullOptions, Run};
use crate::secrets::Secrets;
use crate::store::{Cause, JobState, Store, Ticket};
use crate::text::clip;

const MAX_REMARK_BYTES: usize = 7000;

/// One poll's view of a job.
pub struct Desk<'d> {
    pub job: &'d Job,
    pub store: &'d Store,
    pub forge: &'d Forge,
    /// Whose token it is, unless it is an app's.
    pub login: Option<String>,
    /// To find them takes a search of the workspace.
    pub secrets: OnceCell<Result<Secrets>>,
}

pub fn key_of(comment: &Comment) -> String {
    format!("comment-{}", comment.id)
}

/// No comment grants anything, so these take a person at the daemon's machine.
pub fn takes_a_reply(question: &Question) -> bool {
    !matches!(question.kind, QuestionKind::Permission | QuestionKind::Install | QuestionKind::Tests)
}

impl Desk<'_> {
    /// One issue's fault holds up no other, unless the forge is down.
    pub fn attend_all(&self) -> Result<()> {
        let (repository, label) = (self.forge.address(), self.job.config.label.as_deref().unwrap_or_default());
        let mut labelled: BTreeMap<u64, Issue> =
            self.forge.labelled_issues(label)?.into_iter().map(|it| (it.number, it)).collect();
        let mut tickets: BTreeMap<u64, Ticket> =
            self.store.tickets(&repository)?.into_iter().map(|it| (it.issue, it)).collect();
        for &issue in labelled.keys() {
            let job = self.job.config.name.clone();
            tickets.entry(issue).or_insert(Ticket {
                repository: repository.clone(),
                issue,
                job,
                is_closed: true,
                ..Ticket::default()
            });
        }
        let mut outcome = Ok(());
        for mut ticket in tickets.into_values().filter(|ticket| ticket.is_closed || ticket.job == self.job.config.name)
        {
            let issue = labelled.remove(&ticket.issue);
            match self.attend(&mut ticket, issue, label) {
                Err(error) if error.kind.is_resumable() => return Err(error),
                attended => outcome = outcome.and(attended),
            }
        }
        outcome
    }

    fn attend(&self, ticket: &mut Ticket, labelled: Option<Issue>, label: &str) -> Result<()> {
        if let Some(issue) = &labelled
            && let Some(labelling) = self.forge.dialect.labelling(self.forge, issue.number, label)?
            && labelling.id != ticket.labelling
            && self.forge.may_steer(labelling.by.as_ref())?
        {
            self.take_label(ticket, issue, &labelling)?;
        }
        if ticket.is_closed {
            return Ok(());
        }
        let saved = ticket.clone();
        let Some(issue) = labelled.map_or_else(|| self.forge.issue(ticket.issue), |issue| Ok(Some(issue)))? else {
            self.end(ticket, None)?;
            return self.store.save_ticket(ticket);
        };
        self.follow_user(ticket)?;
        let (comments, pull) =
            (self.forge.comments(ticket.issue)?, ticket.pull.map(|it| self.forge.pull(it)).transpose()?);
        if issue.state != "open" || pull.as_ref().is_some_and(|pull| pull.state != "open") {
            self.end(ticket, pull.as_ref())?;
        } else if let Some(run) = self.run_of(ticket)? {
            self.pass_on(ticket, &run, &comments)?;
            pull.iter().try_for_each(|pull| self.follow_up(ticket, &run, pull, &comments))?;
        }
        self.show_progress(ticket, &issue, &comments)?;
        if *ticket == saved { Ok(()) } else { self.store.save_ticket(ticket) }
    }

    pub(super) fn run_of(&self, ticket: &Ticket) -> Result<Option<Run>> {
        ticket.run.as_deref().map(|id| self.store.find_run(Some(id), &self.job.workspace)).transpose()
    }

    /// The user may have continued the run, or discarded a follow-up, at the terminal or on the page.
    fn follow_user(&self, ticket: &mut Ticket) -> Result<()> {
        while let Some(run) = self.run_of(ticket)? {
            if let Some(Publication::Published { number, .. }) = run.publication {
                ticket.pull = Some(number);
            }
            let is_dead_end = run.fate == Some(Fate::Discarded) || (run.status.has_ended() && run.unstarted.is_some());
            let earlier =
                run.follows.clone().filter(|_| is_dead_end && ticket.pull.is_some() && ticket.unanswered.is_empty());
            let later = if let Some(Fate::Continued { by }) = run.fate { Some(by) } else { None };
            match later.or(earlier) {
                Some(other) => ticket.run = Some(other),
                None => break,
            }
        }
        Ok(())
    }

    pub(super) fn is_own(&self, comment: &Comment) -> bool {
        let is_ours =
            |user: &crate::forge::User| self.login.as_ref().map_or(user.is_bot(), |login| *login == user.login);
        comment.body.starts_with(MARK) && comment.user.as_ref().is_some_and(is_ours)
    }

    pub(super) fn is_steering(&self, ticket: &Ticket, key: &str, comment: &Comment) -> Result<bool> {
        Ok(!ticket.handled.contains(key) && !self.is_own(comment) && self.forge.may_steer(comment.user.as_ref())?)
    }

    pub(super) fn secrets(&self) -> Result<&Secrets> {
        let find = || Ok(self.forge.with_token(known_secrets(&self.job.settings)?));
        self.secrets.get_or_init(find).as_ref().map_err(Clone::clone)
    }

    fn take_label(&self, ticket: &mut Ticket, issue: &Issue, labelling: &Labelling) -> Result<()> {
        if ticket.is_closed {
            let job = self.job.config.name.clone();
            *ticket = Ticket { repository: ticket.repository.clone(), issue: ticket.issue, job, ..Ticket::default() };
        }
        self.follow_user(ticket)?;
        let earlier = self.run_of(ticket)?.filter(|run| run.fate.is_none());
        let is_same_text = ticket.digest == issue.digest();
        let is_served = earlier.as_ref().is_some_and(|run| !run.status.has_ended() || run.branch().is_some());
        if is_same_text && is_served {
            (ticket.labelling, ticket.rounds) = (labelling.id, 0);
            return self.store.save_ticket(ticket);
        }
        if self.forge.dialect.was_edited_after(self.forge, issue, labelling)? {
            (ticket.labelling, ticket.digest) = (labelling.id, String::new());
            return self.store.save_ticket(ticket);
        }
        let earlier = match earlier {
            // It will be followed on when it has ended.
            Some(run) if ticket.pull.is_some() && (!run.status.has_ended() || run.owes_push()) => return Ok(()),
            Some(run) if ticket.pull.is_some() => Some(run),
            Some(run) => discard(&self.job.settings, self.store, &run).map(|_| None)?,
            None => None,
        };
        let comments = self.forge.comments(issue.number)?;
        let of_people: Vec<&Comment> = comments.iter().filter(|comment| !self.is_own(comment)).collect();
        let mut new = self.job.request(&self.forge.objective_of(issue, &of_people, labelling.at)?);
        new.follows = earlier.map(|run| Follows::Run(run.id));
        new.options.pr = Some(PullOptions { base: None, issue: Some(issue.number), title: Some(issue.title.clone()) });
        ticket.handled.extend(comments.iter().map(key_of));
        (ticket.labelling, ticket.digest, ticket.rounds) = (labelling.id, issue.digest(), 0);
        self.start(ticket, new)
    }

    /// The run and the ticket that tells of it are stored together.
    pub(super) fn start(&self, ticket: &mut Ticket, mut new: NewRun) -> Result<()> {
        new.objective = self.secrets()?.redact(&new.objective).into_owned();
        // The work is a change, however the issue is worded.
        new.options.research = Some(false);
        let run = self.job.run_for(self.store, new)?;
        ticket.run = Some(run.id.clone());
        self.store.enqueue(&run, &Cause { ticket: Some(ticket), ..Cause::default() })?;
        info!(job = self.job.config.name, run = run.id, issue = ticket.issue, "queued");
        self.store.save_job(&self.job.key, &JobState { last_run: Some(run.id), ..self.store.job(&self.job.key)? })
    }

    /// While a run goes on, a maintainer's comment answers the question that was shown, or else is an instruction.
    fn pass_on(&self, ticket: &mut Ticket, run: &Run, comments: &[Comment]) -> Result<()> {
        for comment in comments.iter().filter(|_| !run.status.has_ended()) {
            if !self.is_steering(ticket, &key_of(comment), comment)? {
                continue;
            }
            let words = clip(&self.secrets()?.redact(comment.body.trim()), MAX_REMARK_BYTES);
            let (quoted, questions) = (Answer::quote(&words), self.store.questions_of(&run.id)?);
            let asked =
                questions.iter().find(|it| Some(it.id) == ticket.asked && it.answer.is_none() && takes_a_reply(it));
            let was_passed_on = self.store.notes_after(&run.id, 0)?.iter().any(|note| note.text == words)
                || ticket
                    .asked
                    .map(|id| self.store.question(id))
                    .transpose()?
                    .is_some_and(|it| it.answer == Some(quoted.clone()));
            match asked {
                _ if was_passed_on || words.is_empty() => {}
                Some(question) => self.store.answer(question.id, &quoted).map(drop)?,
                None => self.store.add_note(&run.id, NoteKind::Instruction, &words)?,
            }
            ticket.handled.insert(key_of(comment));
        }
        Ok(())
    }

    fn end(&self, ticket: &mut Ticket, pull: Option<&Pull>) -> Result<()> {
        ticket.is_closed = true;
        let merged = pull.filter(|pull| pull.merged_at.is_some());
        let mut next = self.run_of(ticket)?;
        // To discard a follow-up reopens the run before it.
        while let Some(mut run) = next {
            match (merged, &run.fate) {
                (_, Some(_)) => {}
                (Some(pull), _) if run.pull_request_url().is_some() => {
                    let (into, commit) = (pull.base.branch.clone(), pull.merge_commit_sha.clone().unwrap_or_default());
                    return settle(self.store, &mut run, Fate::Merged { into, commit });
                }
                _ => discard(&self.job.settings, self.store, &run).map(drop)?,
            }
            next = run.follows.as_deref().map(|id| self.store.find_run(Some(id), &run.workspace)).transpose()?;
        }
        Ok(())
    }
}
