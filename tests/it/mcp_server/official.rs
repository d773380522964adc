use super::*;

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

/// Every key of the command's JSON has the same value in `outcome`. Batches lie outside a server's workspace.
#[track_caller]
fn assert_covers(outcome: &Value, project: &Project, command: &[&str]) {
    for (key, value) in project.cli(&[command, &["--json"]].concat()).exits(0).json().as_object().unwrap() {
        assert_eq!(&outcome[key], if key == "batches" { &Value::Null } else { value }, "{key}");
    }
}

#[test]
fn the_official_client_uses_every_tool_resource_and_prompt() {
    let project = Project::new();
    project.write("agent.toml", "check = 'test -f greet.py'");
    project.model.always("planner", plan(&[write_task("greet.py")]));
    project.model.always("code_writer", fenced("def greet():\n    return 'hello'"));
    let mut client = Client::official(&project, "auto");

    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let names =
        "plan analyze run resume status answer merge discard search review memory_search memory_export memory_import";
    assert_eq!(column(&tools, "name").join(" "), names);
    assert!(tools.as_array().unwrap().iter().all(|tool| tool["inputSchema"]["type"] == "object"));
    assert_eq!(tools[0]["inputSchema"]["required"], json!(["objective"]));
    assert_eq!([2, 4].map(|place| tools[place]["annotations"]["readOnlyHint"] == true), [false, true]);

    let planned = client.call("plan", json!({"objective": "Add a greeting"}));
    assert_eq!(planned["tasks"][0]["file_path"], "greet.py");
    let analysis = client.call("analyze", json!({}));
    assert_covers(&analysis, &project, &["plan", "--analyze"]);
    assert_eq!(client.call("analyze", json!({"checklist": planned})), analysis);

    let paused = client.call("resume", json!({"run": planned["run"]}));
    assert_eq!((&paused["status"], &paused["questions"][0]["kind"]), (&json!("paused"), &json!("plan")));
    assert_eq!(client.call("status", json!({}))["questions"], paused["questions"]);
    client.call("answer", json!({"question": paused["questions"][0]["id"], "text": "yes"}));
    client.progress.clear();
    let done = client.call("resume", json!({}));
    assert_eq!((&done["verified"], &done["files"]), (&json!(true), &json!(["greet.py"])));
    assert_mentions(
        &column(&json!(client.progress), "message").join("\n"),
        &["started", "Task 1 done", "check passed"],
    );
    assert!(client.progress.is_sorted_by(|a, b| a["progress"].as_f64() < b["progress"].as_f64()));
    assert_covers(&done, &project, &["resume"]);
    assert_covers(&client.call("status", json!({})), &project, &["status"]);
    assert_covers(&client.call("status", json!({"run": done["run"], "diff": true})), &project, &["show", "--diff"]);

    let hits = client.call("search", json!({"query": "greet"}))["hits"].take();
    assert_eq!(hits, project.cli(&["search", "greet", "--json"]).json());
    assert_eq!(client.call("search", json!({"query": "greet", "score": true}))["hits"][0]["score"], 5.0);
    let review = client.call("review", json!({}));
    assert_eq!(review["approved"], true);
    assert_eq!(client.read_json("reviews").as_array().unwrap().last(), Some(&review));

    let lessons = json!([{"text": "Greetings are lower case"}]);
    assert_eq!(client.call("memory_import", json!({"lessons": lessons, "dry_run": true}))["added"], 1);
    assert_eq!(client.call("memory_import", json!({"lessons": lessons}))["added"], 1);
    let export = client.call("memory_export", json!({}));
    assert_covers(&export, &project, &["memory", "export"]);
    assert_eq!(client.call("memory_import", export)["known"], 1);
    let found = client.call("memory_search", json!({"query": "greetings"}))["lessons"].take();
    let id = &column(&found, "id")[0];
    assert_eq!(client.read_json("lessons"), found);
    assert_covers(&client.read_json(&format!("lessons/{id}")), &project, &["memory", "show", id]);
    assert_covers(&client.read_json("lessons/statistics"), &project, &["memory", "stats"]);

    let listed = column(&client.request("resources/list", json!({}))["result"]["resources"], "name");
    assert_mentions(&client.read(listed.last().unwrap()).unwrap(), &["Add a greeting", "verified"]);
    assert!(listed.iter().all(|path| client.read(path).is_ok()));
    assert_eq!(client.read_json("runs/latest"), project.show());
    assert_eq!(client.read("files/greet.py"), Ok(project.read("greet.py")));
    let templates = client.request("resources/templates/list", json!({}))["result"]["resourceTemplates"].take();
    assert_eq!(column(&templates, "name"), ["run", "report", "file", "lesson"]);

    let prompts = client.request("prompts/list", json!({}))["result"]["prompts"].take();
    assert_eq!(prompts.as_array().unwrap().len(), 5);
    for prompt in prompts.as_array().unwrap() {
        let arguments = json!({prompt["arguments"][0]["name"].as_str().unwrap(): "my own words"});
        let filled = client.request("prompts/get", json!({"name": prompt["name"], "arguments": arguments}));
        assert_mentions(&filled["result"]["messages"][0].to_string(), &["my own words", "Loopwright"]);
    }
    assert_eq!(client.close(), Some(0));
}

#[test]
fn a_cancelled_run_stops_its_command_and_can_be_resumed() {
    for mode in ["auto", "legacy"] {
        let project = Project::new();
        let mut client = Client::official(&project, mode);
        let call = json!({"name": "run", "arguments": hanging_run(&project), "cancel_at": project.path("started")});
        assert_eq!(client.request("tools/call", call)["result"], Value::Null);
        assert_stopped_cleanly(&project);
        assert_eq!(client.call("resume", json!({}))["files"], json!(["finished"]));
        assert_eq!(client.close(), Some(0));
    }
}
