//! Marks for a provider's prompt cache, and what cached tokens cost.

use super::*;

const MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

#[test]
fn a_tool_loop_marks_its_history_and_leaves_it_as_it_was() {
    for (api, name) in [(Api::Messages, "claude"), (Api::Chat, "anthropic/claude")] {
        let project = in_api(api);
        write_after(&project, [read_both(), read("two.txt")], &["--model", name]);
        let bodies = sent(&project);
        let marks: Vec<usize> = bodies.iter().map(|body| body.to_string().matches(MARK).count()).collect();
        assert_eq!(marks, [2, 3, 3], "the system prompt, this turn and the one before");
        let unmarked = |body: &Value| body["messages"].to_string().replace(MARK, "");
        for [earlier, later] in bodies.array_windows() {
            assert!(later["messages"].as_array().unwrap().last().unwrap().to_string().contains(MARK));
            assert!(unmarked(later).starts_with(unmarked(earlier).strip_suffix(']').unwrap()));
            assert_eq!((&earlier["system"], &earlier["tools"]), (&later["system"], &later["tools"]));
        }
    }
}

#[test]
fn marks_go_only_where_they_are_taken() {
    for (name, replies) in [("other", vec![]), ("anthropic/claude", vec![refusal(400, "unknown field cache_control")])]
    {
        let project = Project::large();
        write_after(&project, replies, &["--model", name]);
        assert!(sent(&project).pop().unwrap()["messages"][0]["content"].is_string());
    }
}

#[test]
fn cached_tokens_are_counted_priced_and_shown() {
    let stated = ["--set", "model.cached_input_price=50"];
    for (api, options, written, cost) in [
        (Api::Messages, &[][..], 100, 0.3 + 0.06 + 0.125 + 0.1),
        (Api::Responses, &stated, 100, 0.3 + 0.03 + 0.125 + 0.1),
        (Api::Gemini, &[], 0, 0.4 + 0.06 + 0.1),
    ] {
        let (project, prices) = (in_api(api), ["--set", "model.input_price=1000", "--set", "model.output_price=5000"]);
        let calls = write_after(&project, [], &[&prices, options].concat()).events_named("model_called");
        let counts =
            ["prompt_tokens", "cached_tokens", "cache_write_tokens", "completion_tokens"].map(|it| &calls[0][it]);
        assert_eq!(counts, [1000, 600, written, 20], "{api:?}");
        assert!((calls[0]["cost"].as_f64().unwrap() - cost).abs() < 1e-9, "{api:?}: {}", calls[0]);
        assert_eq!(project.show()["usage"]["cached_tokens"], 600 * calls.len());
        project.cli(&["show"]).exits(0).mentions(&[&format!("({} cached)", 600 * calls.len())]);
    }
}

#[test]
fn chat_completions_count_the_cache_and_the_thinking_in_each_spelling() {
    for usage in [
        json!({"prompt_tokens": 900, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 800}}),
        json!({"prompt_tokens": 900, "completion_tokens": 5, "total_tokens": 950, "prompt_cache_hit_tokens": 800}),
        json!({"prompt_tokens": 100, "completion_tokens": 50, "cache_read_input_tokens": 800}),
    ] {
        let project = Project::new();
        assert_eq!(writers_tokens(&write_after(&project, [with_usage(&fenced("a"), usage)], &[])), [900, 50]);
        assert_eq!(project.show()["usage"]["cached_tokens"], 800);
    }
}
