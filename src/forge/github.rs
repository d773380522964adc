//! What GitHub does in its own way. Its REST API can neither tell of an edit nor change a draft, so those use GraphQL.

use chrono::{DateTime, Utc};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    CheckRun, Dialect, Forge, Issue, Label, Labelling, LineComment, Outcome, Proposal, Pull, Review, User,
    grants_writing, text,
};
use crate::error::{Error, Result};

pub struct GitHub;

#[derive(Deserialize)]
struct Event {
    id: i64,
    event: String,
    actor: Option<User>,
    label: Option<Label>,
    created_at: DateTime<Utc>,
}

fn events(forge: &Forge, issue: u64) -> Result<Vec<Event>> {
    forge.list(&["issues", &issue.to_string(), "events"], &[], None)
}

fn graphql(forge: &Forge, query: &str, variables: Value) -> Result<Value> {
    let url = forge.api.join("../graphql").unwrap_or(forge.api.clone());
    let mut answer: Value =
        forge.client.call(Method::POST, &url, Some(&json!({"query": query, "variables": variables})))?;
    match answer["errors"][0]["message"].as_str() {
        Some(cause) => Err(Error::paused(format!("GitHub refuses a query: {cause}")).hint("check the token's rights")),
        None => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
    }
}

impl Dialect for GitHub {
    fn may_write(&self, forge: &Forge, login: &str) -> Result<bool> {
        Ok(forge
            .client
            .find(&forge.url(&["collaborators", login, "permission"], &[]))?
            .is_some_and(|it| grants_writing(&it)))
    }

    fn labelling(&self, forge: &Forge, issue: u64, label: &str) -> Result<Option<Labelling>> {
        let is_it = |it: &Event| {
            it.event == "labeled" && it.label.as_ref().is_some_and(|own| own.name.eq_ignore_ascii_case(label))
        };
        let last = events(forge, issue)?.into_iter().filter(is_it).max_by_key(|event| event.id);
        Ok(last.map(|event| Labelling { id: event.id, by: event.actor, at: event.created_at }))
    }

    fn was_edited_after(&self, forge: &Forge, issue: &Issue, labelling: &Labelling) -> Result<bool> {
        const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) {
            repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } } }";
        let data =
            graphql(forge, QUERY, json!({"owner": forge.site.owner, "name": forge.site.name, "number": issue.number}))?;
        let edited = text(&data["repository"]["issue"]["lastEditedAt"]).parse::<DateTime<Utc>>();
        let is_renaming = |event: &Event| event.event == "renamed" && event.id > labelling.id;
        Ok(edited.is_ok_and(|time| time >= labelling.at) || events(forge, issue.number)?.iter().any(is_renaming))
    }

    fn pull_of(&self, forge: &Forge, head: &str, _: &str) -> Result<Option<Pull>> {
        let head = format!("{}:{head}", forge.site.owner);
        Ok(forge.list(&["pulls"], &[("state", "all"), ("head", &head)], None)?.into_iter().next())
    }

    fn open_pull(&self, forge: &Forge, Proposal { head, base, title, body, is_draft }: &Proposal) -> Result<Pull> {
        forge.write(
            Method::POST,
            &["pulls"],
            json!({"head": head, "base": base, "title": title, "body": body, "draft": is_draft}),
        )
    }

    fn update_pull(&self, forge: &Forge, pull: &Pull, proposal: &Proposal) -> Result<()> {
        forge.write::<Value>(Method::PATCH, &["pulls", &pull.number.to_string()], json!({"body": proposal.body}))?;
        if pull.draft == proposal.is_draft {
            return Ok(());
        }
        let change = if proposal.is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query = format!("mutation($id: ID!) {{ {change}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}");
        graphql(forge, &query, json!({"id": pull.node_id})).map(drop)
    }

    fn line_comments(&self, forge: &Forge, pull: u64, reviews: &[Review]) -> Result<Vec<LineComment>> {
        let all: Vec<Value> = forge.list(&["pulls", &pull.to_string(), "comments"], &[], None)?;
        let read = |json: Value| {
            // A reply can only be to the first comment of a thread.
            let thread = json.get("in_reply_to_id").filter(|id| id.is_number()).unwrap_or(&json["id"]).clone();
            let is_old_side = json["side"] == "LEFT";
            let comment: LineComment = serde_json::from_value(json).ok()?;
            Some(LineComment { thread, line: comment.line.filter(|_| !is_old_side), ..comment })
        };
        let stands = |json: &Value| reviews.iter().any(|review| json["pull_request_review_id"] == review.id);
        Ok(all.into_iter().filter(stands).filter_map(read).collect())
    }

    fn reply(&self, forge: &Forge, pull: u64, to: &LineComment, body: &str) -> Result<()> {
        let path = ["pulls", &pull.to_string(), "comments", &to.thread.to_string(), "replies"];
        forge.write::<Value>(Method::POST, &path, json!({"body": body})).map(drop)
    }

    fn checks(&self, forge: &Forge, commit: &str) -> Result<Vec<CheckRun>> {
        let run = |it: Value| CheckRun {
            name: text(&it["name"]),
            outcome: Outcome::named(it["conclusion"].as_str()),
            detail: ["title", "summary", "text"].map(|part| text(&it["output"][part])).join("\n"),
        };
        // A fine-grained token may have no right to read these.
        let runs = match forge.list(&["commits", commit, "check-runs"], &[], Some("check_runs")) {
            Err(error) if !error.kind.is_resumable() => Vec::new(),
            runs => runs?,
        };
        Ok(runs.into_iter().map(run).chain(forge.statuses(commit)?).collect())
    }
}
