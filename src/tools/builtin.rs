//! How the built-in tools are described to a model.

use serde_json::{Value, json};

use super::Audience;
use crate::config::ResearchConfig;
use crate::model::ToolSpec;

/// The tools that need no hold on the workspace.
pub const READING: [&str; 8] =
    ["read_file", "list_files", "search", "find_code", "outline", "fetch_url", "web_search", "start_run"];

pub const EDITING: [&str; 4] = ["edit_file", "write_file", "move_file", "delete_file"];

fn spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters }
}

pub fn specs(audience: Audience, has_check: bool, web: &ResearchConfig) -> Vec<ToolSpec> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let place = json!({"type": "string", "description": "A file, folder or glob. Default: everywhere."});
    let fate = match audience {
        Audience::Worker { .. } => "What it changes in the project becomes part of your change",
        _ => "What it changes in the project is reverted afterwards",
    };
    let run = format!(
        "Run a shell command in the project's folder, inside a sandbox, without a terminal. {fate}, so keep scratch \
         files in $TMPDIR. No process outlives it. Set `network` only if it needs the network: the user is then asked, \
         and may be away for hours."
    );
    let mut specs = vec![
        spec(
            "read_file",
            "Read a file, or a range of its lines, counted from 1.",
            &["path"],
            json!({"path": text, "start_line": number, "end_line": number}),
        ),
        spec("list_files", "List the project's files.", &[], json!({"path": place})),
        spec(
            "search",
            "Find the lines that match a regular expression.",
            &["pattern"],
            json!({"pattern": text, "path": place}),
        ),
        spec("find_code", "Rank the project's code against a description.", &["query"], json!({"query": text})),
        spec("outline", "List a file's definitions with their lines.", &["path"], json!({"path": text})),
    ];
    if web.fetch {
        let about = "Read a web page as text. A long one comes in parts, counted from 1.";
        specs.push(spec("fetch_url", about, &["url"], json!({"url": text, "part": number})));
    }
    if web.search_url.is_some() {
        specs.push(spec("web_search", "Search the web for pages.", &["query"], json!({"query": text})));
    }
    let may_run = audience.may_act();
    specs.extend(
        may_run.then(|| spec("run", &run, &["command"], json!({"command": text, "network": {"type": "boolean"}}))),
    );
    if has_check && may_run {
        let about = "Run the project's check, or only the named tests.";
        specs.push(spec("run_check", about, &[], json!({"tests": {"type": "array", "items": text}})));
    }
    if matches!(audience, Audience::Chat | Audience::ReadOnlyChat) {
        let about = "Start a run that plans, makes and checks changes. Only when the user asks for a change.";
        specs.push(spec("start_run", about, &["objective"], json!({"objective": text})));
    } else {
        let about = "Ask the user what only they can know. They may be away for hours, so decide yourself where you can, \
             and give as `assumption` what you will do if nobody is there. \
             To be allowed to change a protected test, name its file in a question that they can answer with yes. \
             No answer here gives the network; `run` asks for that.";
        specs.push(spec("ask_user", about, &["question"], json!({"question": text, "assumption": text})));
    }
    if let Audience::Worker { may_revise, has_specification } = audience {
        let about = "Replace a text in a file. It must occur once, unless `all` is true.";
        let fields = json!({"path": text, "old_text": text, "new_text": text, "all": {"type": "boolean"}});
        specs.extend([
            spec("edit_file", about, &["path", "old_text", "new_text"], fields),
            spec(
                "write_file",
                "Make a file, or replace all of one that you have read.",
                &["path", "content"],
                json!({"path": text, "content": text}),
            ),
            spec("move_file", "Move or rename a file or folder.", &["from", "to"], json!({"from": text, "to": text})),
            spec("delete_file", "Delete a file or folder.", &["path"], json!({"path": text})),
        ]);
        let about = "End the run, because a test that failed at the start contradicts the objective and no code can satisfy both.";
        specs.extend(
            has_specification
                .then(|| spec("report_conflict", about, &["test", "reason"], json!({"test": text, "reason": text}))),
        );
        let about = "Put your last rejected change back into the files, to examine it or to send only a correction.";
        specs.push(spec("reapply", about, &[], json!({})));
        let about = "Add packages with the project's own manager, which installs, locks and audits them. Use this, not an edit of the manifest.";
        let names = json!({"type": "array", "items": text, "description": "Each may carry a version, as its manager writes it."});
        specs.push(spec("add_package", about, &["names"], json!({"names": names, "dev": {"type": "boolean"}})));
        let fields = json!({"description": text, "file_path": text, "context": text, "check": text});
        let task = json!({"type": "object", "properties": fields, "required": ["description"]});
        specs.extend(may_revise.then(|| {
            spec(
                "revise_plan",
                "Use when the plan has turned out wrong. The tasks in `add` are done next, in order. `drop` names \
                 pending tasks by id. To split your own task, drop it and add its parts.",
                &["reason"],
                json!({"reason": text, "add": {"type": "array", "items": task}, "drop": {"type": "array", "items": number}}),
            )
        }));
    }
    specs
}
