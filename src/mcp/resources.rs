//! What a client can read by its address.

use rmcp::model::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::{Value, json};

use super::Service;
use crate::engine::{RunDetails, current_report, list_runs, true_status};
use crate::error::{Error, Result};
use crate::text::{percent_decoded, title};
use crate::workspace::{MAX_TEXT_BYTES, Workspace, files_and_folders};

const SCHEME: &str = "loopwright://";
const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";
const TEXT: &str = "text/plain";
const MAX_RUNS: u32 = 100;
const MAX_LISTED_REPORTS: u32 = 20;
const MAX_FILES: usize = 10_000;

enum Content {
    Json(Value),
    Text(&'static str, String),
}

pub fn list(service: &Service) -> Result<Vec<Resource>> {
    let resource = |path: &str, description: &str, mime_type: &str| {
        Resource::new(format!("{SCHEME}{path}"), path).with_description(description).with_mime_type(mime_type)
    };
    let mut resources = vec![
        resource("runs", "The workspace's runs, newest first", JSON),
        resource("files", "The paths of the workspace's files", JSON),
        resource("reviews", "The workspace's reviews, oldest first", JSON),
        resource("lessons", "The lessons that apply in the workspace", JSON),
        resource("lessons/statistics", "Counts of the lessons", JSON),
    ];
    let secrets = service.secrets()?;
    for summary in list_runs(&service.store()?, Some(&service.root()?), MAX_LISTED_REPORTS)? {
        resources.push(resource(
            &format!("runs/{}/report", summary.run),
            &secrets.redact(&summary.objective),
            MARKDOWN,
        ));
    }
    Ok(resources)
}

pub fn templates() -> Vec<ResourceTemplate> {
    let template = |name: &str, path: &str, description: &str, mime_type: &str| {
        ResourceTemplate::new(format!("{SCHEME}{path}"), name).with_description(description).with_mime_type(mime_type)
    };
    vec![
        template("run", "runs/{run}", "A run and its tasks; `latest` names the newest", JSON),
        template("report", "runs/{run}/report", "A run's report", MARKDOWN),
        template("file", "files/{+path}", "A text file of the workspace that is neither ignored nor secret", TEXT),
        template("lesson", "lessons/{id}", "A lesson and its history", JSON),
    ]
}

pub fn read(service: &Service, uri: &str) -> Result<ReadResourceResult> {
    let secrets = service.secrets()?;
    let (mime_type, text) = match content(service, uri)? {
        Content::Json(value) => (JSON, secrets.redact_within(value).to_string()),
        Content::Text(mime_type, text) => (mime_type, secrets.redact(&text).into_owned()),
    };
    Ok(ReadResourceResult::new(vec![ResourceContents::text(text, uri).with_mime_type(mime_type)]))
}

fn content(service: &Service, uri: &str) -> Result<Content> {
    let root = service.root()?;
    let find_run = |id: &str| service.find_run(Some(id).filter(|id| *id != "latest"));
    let parts: Vec<&str> = uri.strip_prefix(SCHEME).unwrap_or_default().split('/').collect();
    Ok(Content::Json(match parts[..] {
        ["runs"] => json!({"runs": list_runs(&service.store()?, Some(&root), MAX_RUNS)?}),
        ["runs", id] => json!(find_run(id).and_then(|(store, run)| RunDetails::of(&store, &run, None))?),
        ["runs", id, "report"] => {
            let (store, mut run) = find_run(id)?;
            run.status = true_status(&store, run.status, &run.workspace);
            // Before the report escapes them as Markdown, after which secrets would not be recognised.
            let run = service.secrets()?.redact_within(run);
            return Ok(Content::Text(MARKDOWN, current_report(&store, &run)?));
        }
        ["files"] => {
            let (files, _) = files_and_folders(&root);
            json!({"files": files[..files.len().min(MAX_FILES)], "total": files.len()})
        }
        ["files", ..] => return Ok(Content::Text(TEXT, file(service, &percent_decoded(&parts[1..].join("/")))?)),
        ["reviews"] => json!(service.store()?.reviews(&root)?),
        ["lessons"] => json!(service.memory()?.list(Some(&root), false)?),
        ["lessons", "statistics"] => json!(service.memory()?.statistics()?),
        ["lessons", id] => {
            let memory = service.memory()?;
            let lesson = memory.list(Some(&root), true)?.into_iter().find(|lesson| lesson.id == id);
            let mut shown = json!(lesson.ok_or_else(|| unknown(uri))?);
            shown["events"] = json!(memory.journal(Some(id), 50)?);
            shown
        }
        _ => return Err(unknown(uri)),
    }))
}

fn unknown(uri: &str) -> Error {
    Error::usage(format!("there is no resource {:?}", title(uri, 200)))
        .hint("resources/list and resources/templates/list name them")
}

fn file(service: &Service, given: &str) -> Result<String> {
    let workspace =
        Workspace::open(&service.root()?, service.store()?.folder(), &service.settings()?.config.snapshots)?;
    let refused = |why: String| Error::usage(why).hint(format!("{SCHEME}files lists the files"));
    // Links are followed first, so that none can stand in for a secret file.
    let path = workspace.resolve(given).map_err(refused)?;
    if !workspace.files().contains(&path) {
        return Err(refused(format!("{path} is missing, ignored, secret or no regular file")));
    }
    workspace.text(&path).ok_or_else(|| refused(format!("{path} is not text, or is over {} MiB", MAX_TEXT_BYTES >> 20)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn a_path_survives_with_or_without_escapes(path in "[a-z/+&= .é界]{0,20}") {
            let escaped: String = path.bytes().map(|byte| format!("%{byte:02X}")).collect();
            prop_assert_eq!(&crate::text::percent_decoded(&escaped), &path);
            prop_assert_eq!(&crate::text::percent_decoded(&path), &path);
        }
    }
}
