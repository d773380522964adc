//! What starts a follow-up on a pull request: a conflict, maintainers' words, or a red commit. Each comment gets an answer.

use super::ticket::{Desk, key_of};
use crate::engine::{Follows, MARK, inline, standing};
use crate::error::Result;
use crate::forge::{Comment, LineComment, Outcome, Pull, material};
use crate::run::{Change, Publication, Run};
use crate::store::Ticket;
use crate::text::{clip, title};
use crate::workspace::Repository;

pub const MAX_ROUNDS: u32 = 5;
const MAX_REMARKS: usize = 30;
const MAX_REMARK_BYTES: usize = 4000;
const MAX_LOG_BYTES: usize = 6000;

/// What someone has written about the pull request.
struct Remark {
    key: String,
    comment: Comment,
    on_line: Option<LineComment>,
}

struct Round {
    keys: Vec<String>,
    objective: String,
    /// What the branch is to be made to fit.
    merges: Option<String>,
}

impl Desk<'_> {
    pub(super) fn follow_up(&self, ticket: &mut Ticket, run: &Run, pull: &Pull, on_issue: &[Comment]) -> Result<()> {
        if !run.status.has_ended() || run.owes_push() {
            return Ok(());
        }
        let remarks = self.remarks(pull, on_issue)?;
        // Work that is not on the forge yet answers nothing.
        let is_clashing = run.publication == Some(Publication::Clashing);
        if !is_clashing && !ticket.unanswered.is_empty() {
            self.answer(ticket, run, pull, &remarks)?;
            ticket.unanswered.clear();
            return Ok(());
        }
        if ticket.rounds >= MAX_ROUNDS || run.fate.is_some() {
            return Ok(());
        }
        let mut round = self.conflict(ticket, run, pull)?;
        if round.is_none() {
            round = self.review(ticket, &remarks)?;
            ticket.unanswered.extend(round.iter().flat_map(|round| round.keys.clone()));
        }
        let Some(Round { keys, objective, merges }) =
            round.map_or_else(|| self.red_commit(ticket, pull), |it| Ok(Some(it)))?
        else {
            return Ok(());
        };
        let mut new = self.job.request(&objective);
        new.follows =
            Some(if merges.is_some() { Follows::Merge(run.id.clone()) } else { Follows::Run(run.id.clone()) });
        // A remark may call for no change.
        (new.options.git_ref, new.options.is_recurring) = (merges, true);
        (new.options.only_if_red, new.options.pr) = (false, run.options.pr.clone());
        ticket.handled.extend(keys);
        ticket.rounds += 1;
        self.start(ticket, new)
    }

    fn remarks(&self, pull: &Pull, on_issue: &[Comment]) -> Result<Vec<Remark>> {
        let reviews = self.forge.reviews(pull.number)?;
        let plain = |comment: &Comment| Remark { key: key_of(comment), comment: comment.clone(), on_line: None };
        let mut remarks: Vec<Remark> = on_issue.iter().chain(&self.forge.comments(pull.number)?).map(plain).collect();
        for review in reviews.iter().filter(|review| review.asks_for_work()) {
            let (body, user, html_url) = (review.body.clone(), review.user.clone(), review.html_url.clone());
            let comment = Comment { id: review.id, body, user, html_url, updated_at: Default::default() };
            remarks.push(Remark { key: format!("review-{}", review.id), comment, on_line: None });
        }
        let on_line = |it: LineComment| Remark {
            key: format!("line-{}", it.comment.id),
            comment: it.comment.clone(),
            on_line: Some(it),
        };
        remarks.extend(self.forge.dialect.line_comments(self.forge, pull.number, &reviews)?.into_iter().map(on_line));
        remarks.retain(|remark| !remark.comment.body.trim().is_empty());
        Ok(remarks)
    }

    fn review(&self, ticket: &Ticket, remarks: &[Remark]) -> Result<Option<Round>> {
        let (mut keys, mut objective) = (Vec::new(), "Do what the review of the pull request asks for.".to_owned());
        for Remark { key, comment, on_line } in remarks {
            if keys.len() == MAX_REMARKS || !self.is_steering(ticket, key, comment)? {
                continue;
            }
            let place = on_line.as_ref().map(|LineComment { path, line, diff_hunk, .. }| {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                format!(
                    "{path}{line} (on the line `{}`): ",
                    title(diff_hunk.lines().next_back().unwrap_or_default(), 200)
                )
            });
            objective += &format!("\n\n{}{}", place.unwrap_or_default(), clip(comment.body.trim(), MAX_REMARK_BYTES));
            keys.push(key.clone());
        }
        Ok((!keys.is_empty()).then_some(Round { keys, objective, merges: None }))
    }

    /// With the base, or with what someone has pushed to the branch itself.
    fn conflict(&self, ticket: &Ticket, run: &Run, pull: &Pull) -> Result<Option<Round>> {
        let (is_clashing, remote) = (run.publication == Some(Publication::Clashing), &self.forge.remote);
        // Gitea calls no draft mergeable, so git decides.
        let Some(branch) = run.branch().filter(|_| is_clashing || pull.mergeable != Some(true)) else {
            return Ok(None);
        };
        let other = if is_clashing { branch } else { &pull.base.branch };
        let Some(tip) = remote.fetch(other)? else { return Ok(None) };
        let key = format!("conflict-{tip}-{}", pull.head.sha);
        if ticket.handled.contains(&key) {
            return Ok(None);
        }
        let ours = if is_clashing { run.tip().map(str::to_owned) } else { remote.fetch(branch)? };
        let conflicts = ours.map(|ours| Repository::around(&run.workspace)?.merge_on_trial(ours, tip)).transpose()?;
        let round = Round { keys: vec![key], objective: String::new(), merges: Some(remote.tracking(other)) };
        Ok(conflicts.filter(|trial| !trial.conflicts.is_empty()).map(|_| round))
    }

    /// Once all of its checks have ended.
    fn red_commit(&self, ticket: &Ticket, Pull { head, .. }: &Pull) -> Result<Option<Round>> {
        let key = format!("red-{}", head.sha);
        let checks = if ticket.handled.contains(&key) {
            Vec::new()
        } else {
            self.forge.dialect.checks(self.forge, &head.sha)?
        };
        let failed = checks.iter().filter(|check| check.outcome == Outcome::Failed).take(MAX_REMARKS);
        let failed: Vec<String> =
            failed.map(|it| format!("{}: {}", title(&it.name, 200), clip(it.detail.trim(), 1000))).collect();
        if failed.is_empty() || checks.iter().any(|check| check.outcome == Outcome::Pending) {
            return Ok(None);
        }
        let secrets = self.secrets()?;
        let logs = self.forge.logs_of_failures(&head.sha).into_iter().map(|(job, log)| {
            // The runner's own tidying up follows the error.
            let log = secrets.redact(&console::strip_ansi_codes(&log)).into_owned();
            let end = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?)).unwrap_or(log.len());
            format!(
                "\n\nThe end of the log of {}:\n{}",
                title(&job, 200),
                &log[log.ceil_char_boundary(end.saturating_sub(MAX_LOG_BYTES))..end]
            )
        });
        let report = material("CI reports this", &(failed.join("\n") + &logs.collect::<String>()));
        Ok(Some(Round {
            keys: vec![key],
            objective: format!("Mend what makes CI fail on this branch.\n\n{report}"),
            merges: None,
        }))
    }

    /// An answer names the remark that it is for, and so is never given twice.
    fn answer(&self, ticket: &Ticket, run: &Run, pull: &Pull, remarks: &[Remark]) -> Result<()> {
        let run = self.secrets()?.redact_within(run.clone());
        let runs = self.store.runs_on_branch(&run)?;
        // A run that only resolved a conflict has carried the work of the one before.
        let is_merging = |run: &&Run| run.delivery.as_ref().is_some_and(|delivery| delivery.merging.is_some());
        let worked = self.secrets()?.redact_within(runs.iter().rfind(|run| !is_merging(run)).unwrap_or(&run).clone());
        let is_pushed = run.pull_request_url().is_some() && run.has_delivered();
        for Remark { key, comment, on_line } in remarks.iter().filter(|remark| ticket.unanswered.contains(&remark.key))
        {
            let mark = format!("{MARK}answers {key} -->");
            if remarks.iter().any(|it| self.is_own(&it.comment) && it.comment.body.starts_with(&mark)) {
                continue;
            }
            let path = on_line.as_ref().map(|it| it.path.as_str());
            let mut tasks = worked.landed();
            tasks.retain(|state| {
                is_pushed && Change::files(&state.changes).any(|file| path.is_none_or(|path| file.as_str() == path))
            });
            let done: String =
                tasks.iter().take(10).map(|it| format!("\n- {}", inline(&it.task.description, 200))).collect();
            let what = match (run.tip(), path) {
                (Some(tip), _) if !done.is_empty() => format!("Changed, as of {tip}:\n{done}"),
                (Some(tip), Some(_)) if is_pushed => format!("This file was not changed; see {tip} for what was."),
                _ => "Nothing was changed for this.".to_owned(),
            };
            let body = format!("{what}\n\n{}", standing(&worked));
            match on_line {
                Some(to) => self.forge.dialect.reply(self.forge, pull.number, to, &format!("{mark}\n{body}"))?,
                None => {
                    self.forge.comment(pull.number, &format!("{mark}\nOn {}\n\n{body}", comment.html_url)).map(drop)?
                }
            }
        }
        Ok(())
    }
}
