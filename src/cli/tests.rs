use clap::{Command, CommandFactory};

use super::Cli;

/// Our part of a line of shell, which may stand in a pipe or in `"$(…)"`.
fn arguments(example: &str) -> Vec<String> {
    let ours = &example[example.find("loopwright ").expect("an example should name the program")..];
    let ours = ours.trim_end_matches(")\"").split(" > ").next().unwrap();
    shell_words::split(ours).unwrap()
}

fn check_examples(command: &Command, above: &[&str]) {
    let path = [above, &[command.get_name()]].concat();
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let examples = help.strip_prefix("Example:\n").unwrap_or_else(|| panic!("{path:?} has no example"));
    for example in examples.split('\n') {
        let words = arguments(example);
        assert_eq!(words[..path.len()], path, "{example} is of another command");
        Cli::command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}\n{error}"));
    }
    command.get_subcommands().for_each(|below| check_examples(below, &path));
}

#[test]
fn every_command_has_an_example_that_parses() {
    check_examples(&Cli::command(), &[]);
}
