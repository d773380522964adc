//! A user's own tools get their arguments as data, and run in the sandbox.

use crate::support::*;

const HOSTILE: &str = "a  b'; touch made; '\"; touch made; \" $(touch made) `touch made` * \\ {text} $HOME\n-n";

fn tool(name: &str, command: impl Into<Value>) -> String {
    let command = command.into();
    format!(
        "[[tools]]\nname = '{name}'\ndescription = 'Try it'\nparameters = {{ text = 'Any' }}\ncommand = {command}\n"
    )
}

fn call(project: &Project, calls: &[(&str, Value)]) -> Outcome {
    project.model.script("code_writer", [Reply::tool_calls(calls), fenced("new").into()]);
    project.run_tasks(&[write_task("out.txt")], &ONE_ATTEMPT)
}

#[track_caller]
fn assert_passed_as_data(commands: &[Value]) {
    let project = Project::large();
    let names: Vec<String> = (0..commands.len()).map(|number| format!("show{number}")).collect();
    let tools = names.iter().zip(commands).map(|(name, command)| tool(name, command.clone()));
    project.write("agent.toml", tools.collect::<String>());
    let calls: Vec<_> = names.iter().map(|name| (name.as_str(), json!({"text": HOSTILE}))).collect();
    call(&project, &calls).exits(0);
    let request = project.model.last("code_writer");
    assert!(request.offered_tools().ends_with(&names));
    assert_eq!(request.observations(), vec![format!("<{HOSTILE}>\n[exit status 0]"); commands.len()]);
    assert_eq!(project.files(), ["agent.toml", "out.txt"]);
}

#[test]
fn an_argument_is_one_word_in_every_quoting() {
    assert_passed_as_data(&[
        json!("printf '<%s>' {text}"),
        json!("printf '<%s>' '{text}'"),
        json!("printf '<%s>' \"{text}\""),
        json!("printf '<%s>' \"$ARG_TEXT\""),
        json!(": \"it's\" \\\"; printf %s \"<{text}>\""),
        json!(["printf", "<%s>", "{text}"]),
        json!(["printf", "%s", "<{text}>"]),
    ]);
}

#[test]
fn an_argument_is_one_word_after_a_comment_and_in_a_substitution() {
    assert_passed_as_data(&[
        json!("# it's a comment\nprintf '<%s>' {text}"),
        json!("printf %s \"$(printf '<%s>' {text})\""),
    ]);
}

#[test]
fn unusable_arguments_are_an_observation() {
    let project = Project::large();
    project.write("agent.toml", tool("mark", "touch made"));
    let arguments = [json!({}), json!({"text": "a\0b"}), json!({"text": "x".repeat(100_001)})];
    let called = call(&project, &arguments.map(|given| ("mark", given))).exits(0).events_named("tool_called");
    assert_eq!(called.iter().filter(|event| event["ok"] == false).count(), 3);
    assert!(!project.path("made").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_tool_writes_only_in_the_workspace_and_as_part_of_the_task() {
    each_confinement(|project| {
        project.write("agent.toml", tool("mark", "touch {text}"));
        let outside = project.beside("home/made");
        let calls = [("mark", json!({"text": outside})), ("mark", json!({"text": "made"}))];
        project.model.script("code_writer", [Reply::tool_calls(&calls), "DONE".into()]);
        let checklist = project.checklist(&[write_task("made")]);
        let mut run = project.command(&["run", "--checklist", &checklist, "--yes"]);
        project.finish(run.args(["--set", "model.profile=large"])).exits(0);
        assert!(project.path("made").exists() && !outside.exists());
        project.cli(&["undo"]).exits(0);
        assert_eq!(project.files(), ["agent.toml"]);
    });
}

#[test]
fn a_request_for_permission_shows_the_arguments() {
    let project = Project::large();
    project.write("agent.toml", tool("ship", "deploy {text}") + "[commands]\nask = ['deploy']\n");
    call(&project, &[("ship", json!({"text": "production"}))]).exits(3);
    project.cli(&["questions"]).mentions(&["deploy", "production"]);
}

#[test]
fn a_bad_definition_is_refused_before_any_model_call() {
    let definitions = [tool("search", "true"), tool("two words", "true"), tool("empty", json!([]))];
    for (definition, name) in definitions.iter().zip(["search", "two words", "empty"]) {
        let project = Project::large();
        project.write("agent.toml", definition);
        project.run("Write out.txt", &[]).exits(2).mentions(&[name, "[[tools]]"]);
        assert!(project.model.requests().is_empty());
    }
}
