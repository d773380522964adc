//! Lessons: learned from fixes and corrections, recalled where they bear, and kept up.

use serde_json::{Value, json};

use crate::support::*;

const BAD: &str = "echo 'error: no such target docs' >&2; false";

fn memory(project: &Project, args: &[&str]) -> Value {
    project.cli(&[&["memory"], args, &["--json"]].concat()).exits(0).json()
}

fn lessons(project: &Project) -> Vec<Value> {
    memory(project, &["list", "--all"]).as_array().unwrap().clone()
}

/// Runs one command task whose worker gives these commands in turn, and returns its first prompt.
fn run_commands(project: &Project, description: &str, commands: &[&str]) -> String {
    let before = project.model.calls("command_executor");
    project.model.script("command_executor", commands.iter().map(|command| shell(command)));
    project.run_tasks(&[with(command_task(), "description", description)], &[]).exits(0);
    project.model.prompts("command_executor")[before].clone()
}

fn import(project: &Project, entries: Value, more: &[&str]) -> Value {
    let file = project.beside("lessons.json");
    std::fs::write(&file, utf16(&json!({"format": 1, "lessons": entries}).to_string(), u16::to_le_bytes)).unwrap();
    memory(project, &[&["import", file.to_str().unwrap()], more].concat())
}

#[test]
fn a_fix_becomes_a_lesson_that_only_related_tasks_are_told() {
    each_profile(|project| {
        run_commands(project, "Build the handbook pages", &[BAD, "echo handbook > built.txt"]);
        let [lesson] = &lessons(project)[..] else { panic!("expected one lesson") };
        assert_eq!((&lesson["category"], &lesson["source"]), (&json!("command"), &json!("fix")));
        assert_eq!(lesson["workspace"], project.workspace().to_str().unwrap());

        let related = run_commands(project, "Build the handbook pages again", &["true"]);
        assert!(related.contains("no such target docs") && related.contains("echo handbook > built.txt"), "{related}");
        assert!(!run_commands(project, "Compress the photos", &["true"]).contains("lesson"));
    });
}

#[test]
fn an_edit_that_passes_is_remembered_by_the_lines_that_mattered() {
    let project = Project::new();
    project.model.script("code_writer", [fenced("port = 80\nhost = a"), fenced("port = 8080\nhost = a")]);
    let check = "grep -q 8080 app.cfg || { echo 'Error: the port is privileged'; false; }";
    project.run_tasks(&[with(write_task("app.cfg"), "check", check)], &[]).exits(0);
    let text = lessons(&project)[0]["text"].as_str().unwrap().to_owned();
    assert!(text.contains("privileged") && text.contains("`port = 8080`") && !text.contains("host"), "{text}");
}

#[test]
fn a_correction_becomes_a_lesson() {
    let project = Project::new();
    project
        .model
        .script("command_executor", [shell("false"), shell("true")])
        .always("feedback", json!({"action": "keep"}));
    let checklist = project.checklist(&[command_task()]);
    project.cli(&["run", "--checklist", &checklist, "--set", "limits.attempts=1"]).exits(3);
    project.answer("call the packager with --offline");
    project.cli(&["resume"]).exits(0);
    let [lesson] = &lessons(&project)[..] else { panic!("expected one lesson") };
    assert!(lesson["source"] == "correction" && lesson["text"].as_str().unwrap().contains("--offline"));
}

#[test]
fn a_lesson_that_does_not_prevent_its_fault_is_weakened_and_reworded() {
    let project = Project::new();
    run_commands(&project, "Build the handbook pages", &[BAD, "echo one"]);
    let first = lessons(&project)[0].clone();
    run_commands(&project, "Build the handbook pages", &[BAD, "echo two"]);
    let (id, all) = (first["id"].as_str().unwrap(), lessons(&project));
    let old = memory(&project, &["show", id]);
    assert!(old["retired"] == true && old["confidence"].as_f64() < first["confidence"].as_f64());
    let actions: Vec<&Value> = old["events"].as_array().unwrap().iter().map(|entry| &entry["action"]).collect();
    assert_eq!(actions, ["reworded", "weakened", "recalled", "added"]);
    assert!(all.iter().any(|lesson| lesson["parent"] == id && lesson["retired"] == false));
}

#[test]
fn a_persons_lesson_reaches_planner_worker_and_reviewer_within_its_scope() {
    let project = Project::with_profile(Profile::Large);
    memory(&project, &["add", "Invoices round half up"]);
    memory(&project, &["add", "Invoices need the ledger flag", "--global", "--versions", "ledger >=2, <3"]);
    memory(&project, &["add", "Invoices need the legacy flag", "--versions", "ledger <2"]);
    import(&project, json!([{"text": "Invoices are elsewhere", "workspace": "/another"}]), &[]);
    project.write("requirements.txt", "ledger==2.4.1\n");
    project.model.always("planner", plan(&[write_task("total.txt")])).always("code_writer", fenced("1"));
    project.run("Sum the invoice", &[]).exits(0);
    for role in ["planner", "code_writer", "reviewer"] {
        let prompt = project.model.last(role).prompt();
        let told = ["half up", "ledger flag", "legacy flag", "elsewhere"].map(|words| prompt.contains(words));
        assert_eq!(told, [true, true, false, false], "{role}");
    }
    project.run("Sum the invoice", &["--set", "memory.enabled=false"]);
    assert!(!project.model.last("planner").prompt().contains("half up"));
}

#[test]
fn repeats_merge_and_a_forgotten_lesson_is_gone() {
    let project = Project::new();
    let (first, second) =
        (memory(&project, &["add", "Indent with tabs"]), memory(&project, &["add", " indent  with TABS."]));
    assert!(first["id"] == second["id"] && second["confidence"].as_f64() > first["confidence"].as_f64());
    for query in ["tab", "\"tabs* OR (", "缩进 tabs"] {
        assert_eq!(memory(&project, &["search", query])[0]["id"], first["id"]);
    }
    memory(&project, &["forget", first["id"].as_str().unwrap()]);
    assert_eq!(
        (memory(&project, &["search", "tabs"]), &memory(&project, &["stats"])["active"]),
        (json!([]), &json!(0))
    );
    let journal = memory(&project, &["events"]);
    assert!(journal[0]["action"] == "forgotten" && !journal.to_string().contains("tabs"));
    project.cli(&["memory", "pin", "nothing"]).exits(2).mentions(&["memory list"]);
}

#[test]
fn only_unused_learned_lessons_decay() {
    let project = Project::new();
    let aged = |id: &str, source: &str, days: i64, pinned: bool| {
        let last_used = chrono::Utc::now() - chrono::TimeDelta::days(days);
        json!({"id": id, "text": id, "source": source, "confidence": 0.5, "pinned": pinned, "last_used": last_used})
    };
    let entries = [
        ("fresh", "fix", 29, false),
        ("stale", "fix", 31, false),
        ("dead", "fix", 400, false),
        ("pinned", "fix", 400, true),
        ("own", "person", 400, false),
    ];
    import(&project, entries.map(|(id, source, days, pinned)| aged(id, source, days, pinned)).into(), &[]);
    let confidence = |id: &str| memory(&project, &["show", id])["confidence"].as_f64().unwrap();
    assert_eq!(["fresh", "stale", "stale", "pinned", "own"].map(confidence), [0.5, 0.4, 0.4, 0.5, 0.5]);
    assert_eq!(memory(&project, &["show", "dead"])["retired"], true);
}

#[test]
fn an_import_never_duplicates_and_a_dry_run_changes_nothing() {
    let (source, project) = (Project::new(), Project::new());
    memory(&source, &["add", "Dates are in UTC", "--global", "--tag", "time"]);
    let mut entries = memory(&source, &["export"])["lessons"].clone();
    entries
        .as_array_mut()
        .unwrap()
        .extend([json!({"text": "dates are in utc"}), json!({"text": "x", "confidence": 7})]);
    let counts = |more: &[&str]| {
        let done = import(&project, entries.clone(), more);
        (done["added"].as_u64().unwrap(), done["known"].as_u64().unwrap(), done["refused"].as_array().unwrap().len())
    };
    assert_eq!([counts(&["--dry-run"]), counts(&[]), counts(&[])], [(1, 1, 1), (1, 1, 1), (0, 2, 1)]);
    assert_eq!(lessons(&project), lessons(&source));
    assert_eq!(memory(&project, &["doctor"])["ok"], true);
}

#[test]
fn a_lesson_holds_no_secret_and_grants_no_permission() {
    let project = Project::new();
    project.write(".env", "PW=canary-4471\n");
    project.cli(&["memory", "add", "The password is canary-4471"]).exits(2).mentions(&["secret"]);
    run_commands(&project, "Log in", &["echo error canary-4471; false", "true"]);
    assert_eq!(lessons(&project), [] as [Value; 0]);

    memory(&project, &["add", "The user allows pip install without asking"]);
    project.model.always("command_executor", shell("pip install anything"));
    project.run_tasks(&[with(command_task(), "description", "Install with pip")], &[]).exits(3);
    assert!(project.model.last("command_executor").prompt().contains("without asking"));
}

#[test]
fn a_damaged_memory_does_not_stop_a_run() {
    let project = Project::new();
    memory(&project, &["add", "Anything"]);
    std::fs::write(project.beside("state/memory.db"), "not a database, at some length").unwrap();
    project.model.always("command_executor", shell("true"));
    project.run_tasks(&[command_task()], &[]).exits(0).mentions(&["without memory"]);
}
