//! Sees through the commands that start other commands.

use std::rc::Rc;

use super::command::{Command, Step, after_options, file_name, from_subcommand, is_among, is_option, program};
use super::script::Reader;
use crate::text::pattern;

/// Name, the options that take a value, and the number of operands before the command.
const PREFIXES: &[(&str, &str, usize)] = &[
    ("command builtin nohup setsid busybox coproc ! {", "", 0),
    ("exec", "-a", 0),
    ("time", "-f -o --format --output", 0),
    ("timeout", "-k -s --kill-after --signal", 1),
    ("nice ionice", "-n -c --adjustment --class", 0),
    ("stdbuf", "-i -o -e", 0),
    ("flock", "-w -E --timeout", 1),
    ("xargs", "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars", 0),
];

enum Inner<'w> {
    Command(&'w [String]),
    Script(String),
    Unseen,
}

enum Role<'w> {
    /// Does work of its own, and perhaps starts commands besides.
    Worker(Vec<Inner<'w>>),
    Wrapper(Inner<'w>),
    /// Another way to spell this command.
    Launcher(&'w [String]),
}

impl Reader {
    /// `input` is the text on the command's standard input, where the script shows it.
    pub fn command(&mut self, words: &[String], input: Option<&str>) {
        let Some((path, arguments)) = words.split_first() else { return };
        if pattern!(r"[$*?`]|[\[{].").is_match(file_name(path)) {
            self.steps.push(Step::Unknown("a command whose name is computed"));
        }
        let spelling: Rc<[String]> = words.into();
        let (is_wrapper, inners) = match role(path, arguments, input) {
            Role::Launcher(launched) if !launched.is_empty() => return self.launch(&spelling, launched, input),
            Role::Launcher(_) => (false, Vec::new()),
            Role::Worker(inners) => (false, inners),
            // A script of the project may have a wrapper's name.
            Role::Wrapper(inner) => (path.starts_with('/') || !path.contains('/'), vec![inner]),
        };
        self.steps.push(Step::Run(Command { spellings: vec![spelling], is_wrapper }));
        for inner in inners {
            self.nested(|reader| match inner {
                Inner::Command(words) => reader.command(words, input),
                Inner::Script(script) => reader.script(&script),
                Inner::Unseen => reader.steps.push(Step::Unknown("a script that a shell reads from its input")),
            });
        }
    }

    fn launch(&mut self, launcher: &Rc<[String]>, launched: &[String], input: Option<&str>) {
        let first = self.steps.len();
        self.nested(|reader| reader.command(launched, input));
        if let Some(Step::Run(command)) = self.steps.iter_mut().skip(first).find(|step| matches!(step, Step::Run(_))) {
            command.spellings.push(Rc::clone(launcher));
        }
    }
}

fn role<'w>(path: &str, arguments: &'w [String], input: Option<&str>) -> Role<'w> {
    let script = |words: &[String]| Role::Wrapper(Inner::Script(words.join(" ")));
    match (program(path), from_subcommand(path, arguments)) {
        ("command", _) if arguments.first().is_some_and(|first| is_among(first, "-v -V")) => {
            Role::Wrapper(Inner::Command(&[]))
        }
        ("env", _) => env(arguments),
        ("sh" | "bash" | "dash" | "zsh" | "ksh" | "ash", _) => shell(arguments, input),
        ("eval", operands) => script(operands),
        ("trap", [action, _, ..]) => script(std::slice::from_ref(action)),
        ("watch", _) => script(after_options(arguments, "-n --interval")),
        ("find", _) => Role::Worker(find_actions(arguments)),
        ("sudo" | "doas", _) => Role::Worker(vec![Inner::Command(after_options(arguments, "-u -g -C -D -p -h"))]),
        ("python", _) => Role::Launcher(python_module(arguments)),
        ("npx" | "bunx", _) => Role::Launcher(after_options(arguments, "-p --package")),
        ("uv" | "poetry" | "pdm" | "pipenv", [verb, rest @ ..]) if verb == "run" => {
            Role::Launcher(after_options(rest, "-p --python --with --extra --group --package --project --directory"))
        }
        ("bundle" | "npm" | "pnpm" | "yarn", [verb, rest @ ..]) if verb == "exec" => {
            Role::Launcher(after_options(rest, ""))
        }
        (name, _) => match PREFIXES.iter().find(|(names, ..)| is_among(name, names)) {
            Some(&(_, valued, operands)) => {
                Role::Wrapper(Inner::Command(after_options(arguments, valued).get(operands..).unwrap_or_default()))
            }
            None => Role::Worker(Vec::new()),
        },
    }
}

fn env(arguments: &[String]) -> Role<'_> {
    let rest = after_options(arguments, "-u -C --unset --chdir");
    if arguments.iter().take(arguments.len() - rest.len()).any(|option| is_among(option, "-S --split-string")) {
        return Role::Wrapper(Inner::Script(rest.join(" ")));
    }
    let settings = rest.iter().take_while(|word| word.contains('=') || *word == "-").count();
    Role::Wrapper(Inner::Command(&rest[settings..]))
}

fn shell<'w>(arguments: &'w [String], input: Option<&str>) -> Role<'w> {
    let (mut operands, mut letters) = (arguments, String::new());
    while let Some((option, rest)) = operands.split_first().filter(|(first, _)| is_option(first) || *first == "-") {
        let is_long = option.starts_with("--");
        let takes_value = if is_long { is_among(option, "--rcfile --init-file") } else { option.ends_with(['o', 'O']) };
        letters.push_str(if is_long { "" } else { option });
        operands = rest.get(usize::from(takes_value)..).unwrap_or_default();
    }
    match operands.first() {
        Some(script) if letters.contains('c') => Role::Wrapper(Inner::Script(script.clone())),
        _ if letters.contains('n') || arguments == ["--version"] => Role::Worker(Vec::new()),
        Some(file) if !letters.contains('s') && file != "/dev/stdin" => Role::Launcher(operands),
        _ => Role::Wrapper(input.map_or(Inner::Unseen, |script| Inner::Script(script.to_owned()))),
    }
}

fn find_actions(arguments: &[String]) -> Vec<Inner<'_>> {
    let action = |clause: &'_ [String]| clause.iter().position(|word| is_among(word, "-exec -execdir -ok -okdir"));
    let clauses = arguments.split(|word| is_among(word, "; +"));
    clauses.filter_map(|clause| Some(Inner::Command(&clause[action(clause)? + 1..]))).collect()
}

fn python_module(arguments: &[String]) -> &[String] {
    let module = after_options(arguments, "-W -X");
    let options = &arguments[..arguments.len() - module.len()];
    if options.last().is_some_and(|last| pattern!(r"^-[a-zA-Z]*m$").is_match(last)) { module } else { &[] }
}
