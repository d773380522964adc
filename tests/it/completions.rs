//! `completions SHELL`.

use crate::support::*;

#[test]
fn bash_completes_commands_flags_and_values() {
    let project = Project::new();
    project.write("agent.toml", "not toml");
    project.write("script", project.cli(&["completions", "bash"]).exits(0).stdout);
    let ask = r#"source ./script; COMP_WORDS=(loopwright "$@"); COMP_CWORD=$#
                 _loopwright loopwright "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[@]}""#;
    let cases = [
        ("que", "questions"),
        ("memory imp", "import"),
        ("tutor hand-in --lea", "--learner"),
        ("run --iso", "--isolate"),
        ("plan --format m", "markdown"),
    ];
    for (typed, expected) in cases {
        let offered = project.finish(project.program("bash").args(["-c", ask, "bash"]).args(typed.split(' ')));
        assert_eq!(offered.exits(0).stdout.trim(), expected);
    }
}

#[test]
fn other_shells_get_a_script_or_the_list_of_shells() {
    let project = Project::new();
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        project.cli(&["completions", shell]).exits(0).mentions(&["hand-in"]);
    }
    project.cli(&["completions", "csh"]).exits(2).mentions(&["bash", "zsh"]);
}
