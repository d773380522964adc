//! Reply caps and context windows.

use super::*;

fn caps(project: &Project) -> Vec<u64> {
    sent(project).iter().map(|body| body["max_tokens"].as_u64().unwrap()).collect()
}

/// Its files fill about 25,000 tokens of a prompt.
fn large_project() -> Project {
    let project = Project::with_profile(Profile::Large);
    for file in 0..12 {
        let lines = (0..150).map(|line| format!("Write the file a.txt, says line {line} of note {file}.\n"));
        project.write(&format!("note{file}.txt"), lines.collect::<String>());
    }
    project
}

fn sizes(project: &Project) -> Vec<usize> {
    project.model.prompts("code_writer").iter().map(String::len).collect()
}

#[test]
fn a_cap_spent_on_thinking_is_raised_once() {
    let project = Project::new();
    let tokens = writers_tokens(&write_after(&project, [Reply::ending("", "length")], &[]));
    assert_eq!(tokens, [2 * Reply::PROMPT_TOKENS, 2 * Reply::COMPLETION_TOKENS]);
    assert!(caps(&project)[1] >= 4 * caps(&project)[0]);

    let project = Project::new();
    project.model.always("code_writer", Reply::ending("", "length"));
    project.run_tasks(&[write_task("a.txt")], &[]).exits(1).mentions(&["reply cap", "no further"]);
    assert_eq!(sent(&project).len(), 2);
}

#[test]
fn a_cap_above_the_models_maximum_is_lowered() {
    for message in [
        "max_tokens is too large: CAP. This model supports at most 4096 completion tokens",
        "max_tokens: CAP > 4096, which is the maximum for model-0613-20241022",
        "the valid range of max_tokens is [1, 4096]",
        "`max_tokens` must be less than or equal to `4096`, which is less than the `context_window`",
        "The maximum context length is 8192 tokens. You asked for 900 in the messages, CAP in the completion",
    ] {
        let project = Project::with_profile(Profile::Large);
        let refuse = move |cap: &Value| refusal(400, &message.replace("CAP", &cap.to_string()));
        write_after(&project, [Reply::with(move |request| refuse(&request.body["max_tokens"]))], &[]);
        assert_eq!(caps(&project)[1..], [4096], "{message}");
    }
}

#[test]
fn a_prompt_that_overflows_is_shortened() {
    for overflow in [
        refusal(400, "This model's maximum context length is 8192 tokens"),
        Reply::raw(413, &[], "<html></html>"),
        refusal(500, "the request exceeds the available context size"),
    ] {
        let project = large_project();
        write_after(&project, [overflow], &[]).mentions(&["shorter prompt"]);
        assert!(sizes(&project)[1] < sizes(&project)[0]);
    }
}

#[test]
fn a_prompt_that_is_cut_silently_is_shortened_until_it_is_read_whole() {
    let project = large_project();
    project.write("AGENTS.md", "Keep rule 1234567 in mind.\n".repeat(1100));
    let cutting = Reply::with(|request| {
        let tokens = (request.prompt().len() / 4).min(4096);
        with_usage(&fenced(if tokens == 4096 { "blind" } else { "a" }), json!({"prompt_tokens": tokens}))
    });
    project.model.always("code_writer", cutting);
    project.run_tasks(&[write_task("a.txt")], &[]).exits(0).mentions(&["read only 4096"]);
    assert_eq!(project.read("a.txt"), "a\n");
}

#[test]
fn a_large_prompt_that_twice_gets_nothing_is_shortened() {
    let project = large_project();
    write_after(&project, [Reply::raw(200, &[], ""), Reply::raw(200, &[], "")], &[]).mentions(&["shorter prompt"]);
    assert!(sizes(&project)[2] < sizes(&project)[1]);
}

#[test]
fn a_low_count_alone_is_no_sign_of_a_cut() {
    let cached = json!({"prompt_tokens": 4096, "prompt_tokens_details": {"cached_tokens": 20_000}});
    for usage in [json!({"prompt_tokens": 100}), json!({"prompt_tokens": 3000}), cached] {
        let project = large_project();
        write_after(&project, [with_usage(&fenced("first"), usage)], &[]);
        assert_eq!(project.read("a.txt"), "first\n");
    }
}
