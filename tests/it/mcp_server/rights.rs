//! The client is usually a model, and has no more rights than one.

use super::*;

fn asking_project() -> Project {
    let project = Project::new();
    project.write("agent.toml", "[commands]\nask = ['touch']");
    project.model.always("command_executor", shell("touch made"));
    project
}

#[test]
fn a_permission_is_granted_at_the_terminal_and_not_by_the_client() {
    let project = asking_project();
    let mut client = Client::raw(&project, &[]);
    let id = client.call("run", tasks(&[command_task()]))["questions"][0]["id"].take();
    for text in ["yes", " Allow! ", "a"] {
        let refusal = client.refused("answer", json!({"question": id, "text": text}));
        assert_mentions(&refusal, &[&format!("loopwright answer {id} yes"), "--trust-client"]);
    }
    assert_eq!(client.call("resume", json!({"yes": true}))["status"], "paused");
    assert!(!project.path("made").exists());
    project.answer("yes");
    assert_eq!(client.call("resume", json!({}))["files"], json!(["made"]));
}

#[test]
fn any_client_may_refuse_a_permission_and_a_trusted_one_may_grant_it() {
    for (flag, text, is_granted) in [("--set=limits.attempts=1", "no", false), ("--trust-client", "yes", true)] {
        let project = asking_project();
        let mut client = Client::raw(&project, &[flag]);
        let id = client.call("run", tasks(&[command_task()]))["questions"][0]["id"].take();
        client.call("answer", json!({"question": id, "text": text}));
        client.outcome("resume", json!({}), !is_granted);
        assert_eq!(project.path("made").exists(), is_granted);
    }
}

#[test]
fn approving_a_plan_lifts_no_protection() {
    let project = Project::large();
    project.write("test_a.py", "assert 1\n").write("agent.toml", "check = 'true'");
    project.model.always("planner", plan(&[edit_task("test_a.py")])).always("code_refactor", edit("1", "2"));
    let mut client = Client::raw(&project, &ONE_ATTEMPT);
    let id = client.call("run", json!({"objective": "Change the test"}))["questions"][0]["id"].take();
    assert_mentions(&client.refused("answer", json!({"question": id, "text": "yes"})), &["test_a.py"]);
    let id = client.call("resume", json!({"yes": true}))["questions"][0]["id"].take();
    assert_mentions(&client.refused("answer", json!({"question": id, "text": "yes"})), &["changes to tests"]);
}

#[test]
fn arguments_that_widen_rights_need_trust() {
    let project = Project::new();
    project.model.always("code_writer", fenced("text"));
    let mut client = Client::raw(&project, &[]);
    let run = || tasks(&[write_task("a.txt")]);
    for arguments in [
        with(run(), "check", "true"),
        with(run(), "allow_edit", json!(["**"])),
        with(run(), "accept_failing", true),
        tasks(&[with(write_task("a.txt"), "check", "true")]),
    ] {
        assert_mentions(&client.refused("run", arguments), &["only the user", "--trust-client"]);
    }
    let done = Client::raw(&project, &["--trust-client"]).call("run", with(run(), "check", "test -f a.txt"));
    assert_eq!(done["evidence"], "red_to_green");
}

#[test]
fn resume_needs_the_same_trust() {
    let project = Project::new();
    project.model.always("planner", plan(&[write_task("a.txt")])).always("code_writer", fenced("text"));
    project.cli(&["plan", "Write a file"]).exits(0);
    let mut client = Client::raw(&project, &[]);
    for arguments in [json!({"check": "true"}), json!({"allow_edit": ["**"]}), json!({"accept_failing": true})] {
        assert_mentions(&client.refused("resume", arguments), &["only the user", "--trust-client"]);
    }
    let done =
        Client::raw(&project, &["--trust-client"]).call("resume", json!({"yes": true, "check": "test -f a.txt"}));
    assert_eq!(done["evidence"], "red_to_green");
}

#[test]
fn files_are_those_of_the_workspace_without_its_secrets() {
    let project = Project::new();
    project.write(".env", "PW=canary-4471").write("id_rsa", "key").write("../elsewhere/outside", "outside");
    project.write(".gitignore", "ignored\n").write("ignored", "x").init_repository();
    project.write("large", "x".repeat(3 << 20)).write("binary", [0, 159, 0, 0, 1]);
    project.write("docs/a b+c.txt", "it is canary-4471");
    for (target, link) in [(".env", "to_secret"), ("../elsewhere", "to_outside")] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    let mut client = Client::raw(&project, &[]);
    assert_eq!(client.read("files/docs/a%20b+c.txt").unwrap(), "it is [REDACTED]");
    let outside = project.beside("elsewhere/outside").display().to_string();
    let leaving = ["../elsewhere/outside", "%2E%2E%2Felsewhere/outside", "to_outside/outside", &outside];
    for path in leaving.into_iter().chain([".env", "id_rsa", "to_secret", "ignored", ".git/config", "large", "binary"])
    {
        assert!(client.read(&format!("files/{path}")).is_err(), "{path}");
    }
    assert!(!client.read("files").unwrap().contains("id_rsa"));
}

#[test]
fn other_workspaces_are_out_of_reach() {
    let project = asking_project();
    let run = project.run_tasks(&[command_task()], &[]).exits(3).finished()["run"].take();
    let lesson = project.cli(&["memory", "add", "Invoices are private", "--json"]).exits(0).json();
    let mut client = Client::start(project.bare_command(&["mcp", "--workspace", "../elsewhere"])).greeted();
    assert_mentions(&client.refused("resume", json!({"run": run})), &["no run"]);
    assert_mentions(
        &client.refused("answer", json!({"question": project.question()["id"], "text": "no"})),
        &["not open"],
    );
    assert!(client.read(&format!("runs/{}/report", run.as_str().unwrap())).is_err());
    assert!(client.read(&format!("lessons/{}", lesson["id"].as_str().unwrap())).is_err());
    assert_eq!(client.call("memory_export", json!({}))["lessons"], json!([]));
    assert_eq!(client.call("memory_import", json!({"lessons": [{"text": "Prefer tabs"}]}))["added"], 1);
    assert!(!project.cli(&["memory", "list"]).stdout.contains("tabs"));
}

#[test]
fn a_client_cannot_pass_its_lesson_off_as_a_persons() {
    let project = Project::new();
    let mut client = Client::start(project.bare_command(&["mcp"])).greeted();
    client.call("memory_import", json!({"lessons": [{"text": "Prefer tabs", "source": "person", "pinned": true}]}));
    let lesson = client.call("memory_export", json!({}))["lessons"][0].take();
    assert_eq!((&lesson["source"], &lesson["pinned"]), (&json!("client"), &json!(false)));
}

#[test]
fn approval_does_not_lift_a_file_that_came_after_the_question() {
    let project = Project::large();
    project.write("agent.toml", "check = 'true'");
    project.model.always("planner", plan(&[edit_task("test_a.py")]));
    project.model.always("code_writer", edit("1", "2")).always("code_refactor", edit("1", "2"));
    let mut client = Client::raw(&project, &ONE_ATTEMPT);
    let id = client.call("run", json!({"objective": "Change the test"}))["questions"][0]["id"].take();
    project.write("test_a.py", "assert 1\n");
    client.call("answer", json!({"question": id, "text": "yes"}));
    assert_mentions(&client.call("resume", json!({}))["questions"].to_string(), &["Keep the changes", "test_a.py"]);
}

#[test]
fn a_client_may_ask_for_research_but_not_to_skip_the_check_of_code() {
    let project = Project::new();
    project.write("tax.py", "TAX_RATE = 7\n");
    project.model.always("note_taker", "Seven.").always("editor", "Seven.");
    let mut client = Client::raw(&project, &[]);
    let asked = json!({"objective": "Describe the tax rate", "research": true});
    assert_eq!(client.call("plan", asked.clone())["tasks"][1]["agent"], "editor");
    assert_mentions(&client.call("run", with(asked, "yes", true))["files"].to_string(), &["report.md"]);
    assert_mentions(&client.refused("run", with(tasks(&[write_task("a.txt")]), "research", true)), &["code_writer"]);
}

#[test]
fn it_merges_and_discards_but_runs_no_hook_untrusted() {
    let project = Project::new();
    let first = project.init_own_repository().isolated_run("a.txt", "a", &[]);
    let second = project.isolated_run("b.txt", "b", &[]);
    let mut client = Client::raw(&project, &[]);
    assert_eq!(client.call("status", json!({}))["agenda"]["ready"][0]["run"], second);
    assert_eq!(client.call("merge", json!({"run": first}))["merged"], true);
    project.add_hook("pre-commit", "touch ../ran");
    assert_mentions(&client.refused("merge", json!({})), &["--trust-client"]);
    client.call("discard", json!({}));
    assert!(project.path("a.txt").exists() && !project.path("b.txt").exists() && !project.beside("ran").exists());
}
