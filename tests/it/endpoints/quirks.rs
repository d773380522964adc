//! Unusual replies, refused parameters and the forms of a base URL.

use super::*;

#[test]
fn unusual_but_good_replies_are_accepted_and_counted() {
    let text = json!({"content": fenced("first")});
    let usage = |completion| json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": completion}});
    let plain = json!({"service_tier": "on_demand", "choices": [{"message": text, "finish_reason": "eos"}]});
    let streamed = events(&[usage(1), json!({"choices": [{}]}), delta(text), end("eos"), usage(9)]);
    for (reply, reported) in [(whole(200, plain), None), (streamed, Some([7, 9]))] {
        let project = Project::new();
        let tokens = writers_tokens(&write_after(&project, [reply], &[]));
        assert_eq!(project.read("a.txt"), "first\n");
        assert!(reported.map_or(!tokens.contains(&0), |reported| reported == tokens), "{tokens:?}");
    }
}

#[test]
fn the_response_format_steps_down() {
    let project = Project::new();
    let bare = whole(422, json!({"error": "response_format is not supported"}));
    project.model.script("planner", [bare, refusal(400, "no JSON mode"), plan(&[write_task("a.txt")]).into()]);
    project.cli(&["plan", "Write a.txt"]).exits(0);
    let asked = project.model.requests().into_iter().filter(|request| request.role == "planner");
    let formats: Value = asked.map(|request| request.body["response_format"]["type"].clone()).collect();
    assert_eq!(formats, json!(["json_schema", "json_object", null]));
}

#[test]
fn refused_parameters_are_left_out_from_then_on() {
    let (project, names) = (Project::new(), ["max_tokens", "temperature", "stream_options", "stop"]);
    let strict = Reply::with(move |request| match names.iter().find(|&&name| request.body.get(name).is_some()) {
        Some(name) => refusal(400, &format!("Unsupported parameter: '{name}'")),
        None => fenced("a").into(),
    });
    project.model.always("code_writer", strict);
    project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &[]).exits(0);
    assert_eq!(sent(&project).len(), 3 + 2);
    assert!(sent(&project)[4]["max_completion_tokens"].is_u64());
}

#[test]
fn base_urls_and_keys_work_in_their_usual_forms() {
    let azure = "/openai/deployments/mine";
    for (given, path, header, value) in [
        ("/v1/".to_owned(), "/v1/chat/completions".to_owned(), "authorization", "Bearer the-key"),
        (String::new(), "/v1/chat/completions".to_owned(), "authorization", "Bearer the-key"),
        (format!("{azure}?api-version=1"), format!("{azure}/chat/completions?api-version=1"), "api-key", "the-key"),
    ] {
        let project = Project::new();
        project.model.always("planner", plan(&[write_task("a.txt")]));
        let mut command = project.command(&["plan", "Write a.txt"]);
        command.env("LLM_BASE_URL", project.model.url().replace("/v1", &given)).env("LLM_API_KEY", "the-key\n");
        project.finish(&mut command).exits(0);
        let request = &project.model.requests()[0];
        assert_eq!((&request.path, request.headers[header].as_str()), (&path, value));
    }
}
