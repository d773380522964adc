//! Files as people type, paste and save them: each gives the clean result, or a message with the cause.

use crate::support::*;

#[test]
fn a_dotenv_reads_alike_in_each_dialect() {
    let forms: [fn(&str, &str) -> String; 10] = [
        |name, value| format!("export {name}='{value}';"),
        |name, value| format!("\t{name} = {value}\u{a0} # costs $5"),
        |name, value| format!("{name}=\"{value}\" # mine"),
        |name, value| format!("{name}=“{value}”"),
        |name, value| format!("{}={value}", name.to_lowercase()),
        |name, value| format!("{name}: {value}"),
        |name, value| format!("$env:{name} = '{value}'"),
        |name, value| format!("SET \"{name}={value}\""),
        |name, value| format!("\u{feff}{name}={value}"),
        |name, value| format!("{name}={value}\n# {name}=old\n; {name}=old\n// {name}=old\nREM {name}=old"),
    ];
    for form in forms {
        let project = Project::new();
        project.model.always("planner", plan(&[write_task("a.txt")]));
        let url = project.model.url();
        let text = [form("LLM_BASE_URL", &url), form("LLM_MODEL_ID", "saved"), form("LLM_API_KEY", "a$key")].join("\n");
        project.write(".env", &text).finish(&mut project.bare_command(&["plan", "Write a file"])).exits(0);
        let request = project.model.requests().remove(0);
        assert_eq!(request.path, "/v1/chat/completions", "{text}");
        assert_eq!(request.body["model"], "saved", "{text}");
        assert_eq!(request.headers["authorization"], "Bearer a$key", "{text}");
    }
}

#[test]
fn a_key_that_refers_to_a_variable_is_not_sent() {
    let project = Project::new();
    project.write(".env", "LLM_API_KEY=${OTHER_KEY}\n");
    project.cli(&["plan", "Write a file"]).exits(2).mentions(&["LLM_API_KEY", "not expanded"]);
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_slip_in_the_config_is_named() {
    let cases = [
        ("\ncheck = “make”\n", "curly quote"),
        ("\ncheck\u{a0}= 'make'\n", "U+00A0"),
        ("\nCheck = 'make'\n", "`check`"),
        ("[model]\ncheck = 'make'\n", "above the first [table]"),
    ];
    let project = Project::new();
    for (text, cause) in cases {
        project.write("agent.toml", text).cli(&["config", "check"]).exits(2).mentions(&["line 2", cause]);
    }
}

#[test]
fn a_checklist_reads_alike_under_other_spellings() {
    let project = Project::new();
    project.model.always("code_writer", fenced("text"));
    let tasks = [
        json!({"ID": 1, " Description ": "Write the file a.txt", "File": "a.txt\u{a0}", "Dependencies": [2], "Check": "test -f b.txt"}),
        json!({"ID": 2, "DESCRIPTION": "Write the file b.txt", "filePath": "b.txt", "Depends On": [], "deps": ["flask"]}),
    ];
    project.write("../list.json", json!({"Overview": "Two files", "Tasks": tasks}).to_string());
    project.cli(&["run", "--checklist", "../list.json"]).exits(0);
    assert_eq!(project.files(), ["a.txt", "b.txt"]);
    assert_mentions(&project.model.prompts("code_writer")[0], &["Write the file b.txt"]);
}

#[test]
fn a_task_with_two_checks_is_refused() {
    let task = with(with(write_task("a.txt"), "check", "true"), "Check", "false");
    Project::new().run_tasks(&[task], &[]).exits(2).mentions(&["\"check\" is given twice"]);
}

#[test]
fn an_edited_export_keeps_each_lessons_scope() {
    let project = Project::new();
    let lessons = json!([
        {"text": "Dates are in UTC", "Workspace": "/another/", " PINNED ": true, "remark": "mine"},
        {"text": "Prices are in cents", "workspce": "/another"},
    ]);
    project.write("../lessons.json", json!({"Format": 1, "Lessons": lessons}).to_string());
    project.cli(&["memory", "import", "../lessons.json"]).mentions(&["Added 1", "entry 2", "workspce"]);
    let kept = &project.cli(&["memory", "export"]).exits(0).json()["lessons"][0];
    assert_eq!((&kept["workspace"], &kept["pinned"]), (&json!("/another"), &json!(true)));
}

#[test]
fn an_export_that_cannot_be_read_says_why() {
    let project = Project::new();
    let too_many = json!(vec![json!({}); 100_001]).to_string();
    for (text, cause) in [("[{“text”: “a”}]", "curly quote"), ("{}", "a list"), (&too_many, "limit is 100,000")]
    {
        project.write("../lessons.json", text);
        project.cli(&["memory", "import", "../lessons.json"]).exits(2).mentions(&[cause]);
    }
}

#[test]
fn curly_quotes_in_a_checklist_are_named() {
    let project = Project::new();
    project.write("plan.json", "{“tasks”: [{“description”: “Write a.txt”}]}");
    project.cli(&["run", "--checklist", "plan.json"]).exits(2).mentions(&["curly quote"]);
}
