//! What Gitea and Forgejo do in their own way.

use chrono::{DateTime, Utc};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    CheckRun, Dialect, Forge, Issue, Label, Labelling, LineComment, Proposal, Pull, Review, User, grants_writing,
};
use crate::error::{Error, Result};
use crate::text::pattern;

pub struct Gitea;

#[derive(Deserialize)]
struct Event {
    id: i64,
    #[serde(rename = "type")]
    kind: String,
    user: Option<User>,
    label: Option<Label>,
    /// "1" where a label was added.
    body: String,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

/// Without a page's number, all of it comes.
fn timeline(forge: &Forge, issue: u64) -> Result<Vec<Event>> {
    Ok(forge.client.get::<Option<_>>(&forge.url(&["issues", &issue.to_string(), "timeline"], &[]))?.unwrap_or_default())
}

/// A draft is known by its title.
fn titled(title: &str, is_draft: bool) -> String {
    format!("{}{}", if is_draft { "WIP: " } else { "" }, pattern!(r"(?i)^(?:WIP:|\[WIP\])\s*").replace(title, ""))
}

impl Dialect for Gitea {
    fn may_write(&self, forge: &Forge, login: &str) -> Result<bool> {
        let url = forge.url(&["collaborators", login, "permission"], &[]);
        let response = forge.client.send(Method::GET, &url, None)?;
        match response.status {
            StatusCode::NOT_FOUND => Ok(false),
            // Only an administrator may ask about others. Where there are no teams, all who can be assigned may write.
            StatusCode::FORBIDDEN => match forge.client.send(Method::GET, &forge.url(&["teams"], &[]), None)?.status {
                StatusCode::METHOD_NOT_ALLOWED => Ok(forge
                    .client
                    .get::<Vec<User>>(&forge.url(&["assignees"], &[]))?
                    .iter()
                    .any(|user| user.login == login)),
                _ => Err(Error::usage("the forge does not tell this token who has write access")
                    .hint("make the token's user an administrator of the repository")),
            },
            _ => Ok(grants_writing(&response.json(&url)?)),
        }
    }

    fn labelling(&self, forge: &Forge, issue: u64, label: &str) -> Result<Option<Labelling>> {
        let is_it = |it: &Event| {
            it.kind == "label"
                && it.body == "1"
                && it.label.as_ref().is_some_and(|own| own.name.eq_ignore_ascii_case(label))
        };
        let last = timeline(forge, issue)?.into_iter().rfind(is_it);
        Ok(last.map(|event| Labelling { id: event.id, by: event.user, at: event.created_at }))
    }

    /// The API has only the time of the last change of any kind. An author without write access could hide an edit
    /// behind a comment, so for them every change counts.
    fn was_edited_after(&self, forge: &Forge, issue: &Issue, labelling: &Labelling) -> Result<bool> {
        let mut later = timeline(forge, issue.number)?;
        later.retain(|event| event.id > labelling.id);
        if later.iter().any(|event| event.kind == "change_title") {
            return Ok(true);
        }
        let is_trusted = forge.may_steer(issue.user.as_ref())?;
        let explained = later.iter().filter(|_| is_trusted).map(|event| event.updated_at).max();
        Ok(issue.updated_at > explained.unwrap_or(labelling.at))
    }

    fn pull_of(&self, forge: &Forge, head: &str, base: &str) -> Result<Option<Pull>> {
        forge.client.find(&forge.url(&["pulls", base].into_iter().chain(head.split('/')).collect::<Vec<_>>(), &[]))
    }

    fn open_pull(&self, forge: &Forge, Proposal { head, base, title, body, is_draft }: &Proposal) -> Result<Pull> {
        forge.write(
            Method::POST,
            &["pulls"],
            json!({"head": head, "base": base, "title": titled(title, *is_draft), "body": body}),
        )
    }

    fn update_pull(&self, forge: &Forge, pull: &Pull, proposal: &Proposal) -> Result<()> {
        let change = json!({"title": titled(&pull.title, proposal.is_draft), "body": proposal.body});
        forge.write::<Value>(Method::PATCH, &["pulls", &pull.number.to_string()], change).map(drop)
    }

    fn line_comments(&self, forge: &Forge, pull: u64, reviews: &[Review]) -> Result<Vec<LineComment>> {
        let read = |json: Value| {
            let thread = json!({"path": json["path"], "new_position": json["position"], "old_position": json["original_position"]});
            let line = json["position"].as_u64().and_then(|line| u32::try_from(line).ok()).filter(|line| *line > 0);
            Some(LineComment { thread, line, ..serde_json::from_value(json).ok()? })
        };
        let mut all = Vec::new();
        for review in reviews {
            let path = ["pulls", &pull.to_string(), "reviews", &review.id.to_string(), "comments"];
            all.extend(forge.list(&path, &[], None)?.into_iter().filter_map(read));
        }
        Ok(all)
    }

    /// A comment on the same line joins its conversation.
    fn reply(&self, forge: &Forge, pull: u64, to: &LineComment, body: &str) -> Result<()> {
        let mut comment = to.thread.clone();
        comment["body"] = body.into();
        let review = json!({"event": "COMMENT", "comments": [comment]});
        forge.write::<Value>(Method::POST, &["pulls", &pull.to_string(), "reviews"], review).map(drop)
    }

    fn checks(&self, forge: &Forge, commit: &str) -> Result<Vec<CheckRun>> {
        forge.statuses(commit)
    }
}
