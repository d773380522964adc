//! Output that is huge, wide or hostile to a terminal.

use super::*;

const PROMPT_BYTES: usize = 32 << 10;

/// The prompt that tells the model how the script failed.
fn second_prompt(project: &Project, script: &str) -> String {
    run(project, script, &["limits.attempts=2"]).exits(1);
    project.model.prompts("command_executor").pop().unwrap()
}

#[test]
fn of_a_flood_the_head_the_tail_and_the_status_reach_the_model() {
    each_confinement(|project| {
        // The first attempt floods; the second need only end the run.
        project.model.script("command_executor", [shell("seq 1 20000000; echo BROKE >&2; exit 3"), shell("true")]);
        project.run_tasks(&[command_task()], &[]).exits(0);
        let prompt = &project.model.prompts("command_executor")[1];
        assert_mentions(prompt, &["1\n2\n3\n", "20000000\nBROKE", "exit status 3"]);
        assert!(prompt.len() < PROMPT_BYTES);
    });
}

#[test]
fn one_enormous_line_is_cut() {
    each_confinement(|project| {
        let prompt = second_prompt(project, "printf START; head -c 50000000 /dev/zero | tr '\\0' x; echo END; exit 3");
        assert_mentions(&prompt, &["STARTxx", "xxEND", "exit status 3"]);
        assert!(prompt.len() < PROMPT_BYTES);
    });
}

#[test]
fn wide_characters_are_cut_whole_and_escapes_are_shown_inert() {
    let text = format!("\x1b]0;title\x07\x1b[2Jx{}", "界".repeat(50_000));
    each_confinement(|project| {
        project.write("text", &text);
        let prompt = second_prompt(project, "cat text; exit 1");
        assert!(prompt.contains("界界") && !prompt.contains('\u{fffd}'));

        let checklist = project.checklist(&[with(command_task(), "description", text.as_str())]);
        let outcome = project.cli(&["run", "--checklist", &checklist, "--yes", "--set", "limits.attempts=1"]).exits(1);
        let shown = outcome.stdout + &outcome.stderr;
        assert!(shown.contains("界界") && !shown.contains(['\x1b', '\x07', '\u{fffd}']));
    });
}
