//! `init`, `config show` and `config check`.

use crate::support::*;

#[test]
fn init_writes_a_file_that_works_as_it_is() {
    let project = Project::new();
    project.cli(&["init"]).exits(0);
    assert!(project.read("agent.toml").contains('#'), "the file should explain itself");
    project.cli(&["config", "check"]).exits(0);
    project.model.always("code_writer", fenced("a"));
    project.run_tasks(&[write_task("a.txt")], &[]).exits(0);
}

#[test]
fn init_does_not_overwrite() {
    let project = Project::new();
    project.write("agent.toml", "# mine\n").cli(&["init"]).exits(2).mentions(&["agent.toml"]);
    assert_eq!(project.read("agent.toml"), "# mine\n");
}

#[test]
fn config_show_lays_set_over_the_file() {
    let project = Project::new();
    project.write("agent.toml", "check = \"make old\"\n[limits]\nrepairs = 7\n");
    let shown = project.cli(&["config", "show", "--json", "--set", "check=make new"]).exits(0).json();
    assert_eq!(shown["check"], "make new");
    assert_eq!(shown["limits"]["repairs"], 7);
    assert_mentions(&project.cli(&["config", "show"]).exits(0).stdout, &["make old"]);
}

#[test]
fn config_names_another_file() {
    let project = Project::new();
    project.write("agent.toml", "check = \"usual\"\n").write("other.toml", "check = \"special\"\n");
    assert_eq!(
        project.cli(&["config", "show", "--json", "--config", "other.toml"]).exits(0).json()["check"],
        "special"
    );
}

#[test]
fn config_never_prints_the_key() {
    let project = Project::new();
    for args in [&["config", "show"][..], &["config", "show", "--json"], &["config", "check"]] {
        let outcome = project.finish(project.command(args).env("LLM_API_KEY", "canary-9902")).exits(0);
        assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains("canary-9902"));
    }
}

#[test]
fn config_check_judges_the_file_without_calling_the_model() {
    let project = Project::new();
    assert!(project.cli(&["config", "check", "--json"]).exits(0).json().is_object());
    project.write("agent.toml", "chekc = \"true\"\n").cli(&["config", "check"]).exits(2).mentions(&["chekc"]);
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_value_past_its_ceiling_is_refused() {
    let project = Project::new();
    for (key, most, more) in [("limits.jobs", "64", "65"), ("notify.timeout", "30s", "31s")] {
        project.cli(&["config", "check", "--set", &format!("{key}={most}")]).exits(0);
        project.cli(&["config", "check", "--set", &format!("{key}={more}")]).exits(2).mentions(&[key, most]);
    }
}

#[test]
fn the_check_flag_wins_over_the_files() {
    let project = Project::new();
    project.write("agent.toml", "check = \"test -f a.txt\"\n").model.always("code_writer", fenced("text"));
    let evidence =
        |path, options| project.run_tasks(&[write_task(path)], options).exits(0).finished()["evidence"].take();
    assert_eq!(evidence("b.txt", &["--check", "test -d ."]), "stayed_green");
    assert_eq!(evidence("a.txt", &[]), "red_to_green");
}
