//! `init` and the local server that it finds.

use super::*;

fn serving(names: &[&str]) -> Project {
    let project = Project::new();
    let models: Value = names.iter().map(|name| json!({"id": name})).collect();
    // A request for the list has no role.
    project.model.always("", whole(200, json!({"data": models})));
    project
}

fn model_settings(project: &Project) -> toml::Table {
    project.read("agent.toml").parse::<toml::Table>().unwrap()["model"].as_table().unwrap().clone()
}

#[test]
fn yes_takes_the_first_chat_model_and_sends_no_key() {
    for variable in ["LOOPWRIGHT_PROBE", "OLLAMA_HOST", "LLM_BASE_URL"] {
        let project = serving(&["nomic-embed-text", "two\nlines", "a \"quoted\" one", "later"]);
        let mut command = project.bare_command(&["init", "--yes"]);
        command.env(variable, project.model.url().replace("http://", "").replace("/v1", "")).env("LLM_API_KEY", "key");
        project.finish(&mut command).exits(0);
        let settings = model_settings(&project);
        assert_eq!(settings["base_url"].as_str(), Some(&*project.model.url()));
        assert_eq!(settings["name"].as_str(), Some("a \"quoted\" one"));
        let request = &project.model.requests()[0];
        assert_eq!((request.path.as_str(), request.headers.get("authorization")), ("/v1/models", None));
    }
}

#[test]
fn unattended_the_lines_are_commented_out() {
    let project = serving(&["tiny", "other"]);
    project.cli(&["init", "--model", "other"]).exits(0).mentions(&["Found other", &project.model.url()]);
    assert_mentions(&project.read("agent.toml"), &["# name = \"other\""]);
    assert!(!model_settings(&project).contains_key("base_url"));
}

#[test]
fn a_terminal_is_asked() {
    for (answer, is_taken) in [("y", true), ("n", false)] {
        let project = serving(&["tiny"]);
        project.terminal(&["init"]).answer("Use its model tiny", answer).exits(0);
        assert_eq!(model_settings(&project).contains_key("base_url"), is_taken);
    }
}

#[test]
fn a_silent_or_foreign_server_is_passed_over() {
    for reply in [Reply::stall(), Reply::raw(200, &[], "<html></html>")] {
        let project = Project::new();
        project.model.always("", reply);
        assert!(project.cli(&["init", "--yes", "--json"]).exits(0).json()["server"].is_null());
    }
}
