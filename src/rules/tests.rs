use proptest::prelude::*;
use proptest::sample::select;

use super::*;

fn rules(text: &str) -> CommandRules {
    toml::from_str(text).unwrap()
}

fn label(class: &Class) -> &'static str {
    match class {
        Class::Allow { network: false } => "allow",
        Class::Allow { network: true } => "allow online",
        Class::Ask { network: false, .. } => "ask",
        Class::Ask { network: true, .. } => "ask online",
        Class::Deny { .. } => "deny",
    }
}

/// `scripts` holds several, with ` ¦ ` between them.
#[track_caller]
fn check(config: &str, expected: &str, scripts: &[&str]) {
    let rules = rules(config);
    let classes = scripts.iter().flat_map(|line| line.split(" ¦ ")).map(|script| (script, rules.class_of(script)));
    let wrong: Vec<_> = classes.filter(|(_, class)| label(class) != expected).collect();
    assert!(wrong.is_empty(), "expected {expected}: {wrong:#?}");
}

#[test]
fn a_denied_command_is_found_wherever_it_stands() {
    let scripts = [
        "git push ¦ ls | sudo tee f ¦ a && (b; git push) & ¦ f() { git push; } ¦ if x; then su; fi ¦ ! doas x",
        "echo $(git push) ¦ echo \"`git push`\" ¦ x=$(sudo id) ¦ export x=$(sudo id) ¦ cat <(git push)",
        r#"g"i"t 'push' ¦ \git pu\sh ¦ /usr/bin/git push ¦ $'\x67it' push ¦ "$HOME/bin/git" push"#,
        "gi\\\nt push ¦ git \\\n push ¦ git >log push ¦ a && git 2>&1 >log push ¦ >log git push",
        "ls\n\\git push ¦ ls >log\n\n\\git push ¦ ls\n\\\ngit push ¦ ls # a\\\n\\git push",
        "A=1 git push ¦ env -i -u B A=1 git push ¦ env -S 'git push' ¦ command -p git push ¦ exec git push",
        "nohup nice -n 5 timeout -s KILL 5 git push ¦ time git push ¦ time { git push; } ¦ time (git push)",
        r"ls | xargs -n 1 -I{} git push {} ¦ find . -exec ls {} + -exec git push \; ¦ trap 'git push' EXIT",
        r#"sh -c 'git push' ¦ bash -euo pipefail -c "cd $x; git push" ¦ eval git "push" ¦ uv run git push"#,
        "sh <<E\ngit push\nE ¦ cat <<'E' | bash\ngit push\nE\n ¦ bash <<< 'git push' ¦ echo git push | sh",
        "cd x && bash -s <<E\ngit push\nE\n ¦ cat <<E\n$(git push)\nE\n ¦ cat <<E\na `git push`\nE\n",
        "git -C x -c a=b --no-pager push ¦ git --git-dir=x push ¦ git push\nif",
    ];
    check("", "deny", &scripts);
}

#[test]
fn ordinary_work_is_allowed() {
    let scripts = [
        " ¦ # sudo ¦ echo \"git push\" ¦ grep sudo f ¦ git commit -m push ¦ git stash push ¦ git -C push status",
        "cat > f <<'E'\ngit push `sudo x` $(su)\nE\n ¦ command -v sudo ¦ find . -name sudo ¦ python x.py -m pip install",
        "curl localhost ¦ pip list ¦ npm test ¦ npx tsc ¦ cargo test add ¦ go install ./... ¦ yarn --version",
        "pip install --no-index x.whl ¦ npm ci --offline ¦ cargo --offline add x ¦ $CC x.c ¦ if ( ¦ cat f | sh",
    ];
    check("", "allow", &scripts);
}

#[test]
fn fetching_needs_leave() {
    let fetching = [
        "pip3 install x ¦ .venv/bin/python3.12 -u -m pip -q install x ¦ uv pip install x ¦ uv sync ¦ poetry add x",
        "npm --prefix web i ¦ npx -y x ¦ npx x@latest ¦ npx playwright install ¦ yarn ¦ pnpm add x ¦ bundle",
        "cargo +nightly fetch ¦ go mod download ¦ go install a/b@v1 ¦ gem install x ¦ pip install x && pytest",
    ];
    check("", "ask online", &fetching);
    let standing = r#"network = ["pip install", "git"]"#;
    let alone = "python3 -m venv v && . v/bin/activate && timeout 9 python -m pip install x | tail -1 ¦ git fetch";
    check(standing, "allow online", &[alone]);
    let shared = "pip install x; curl y ¦ pip install $(./x) ¦ pip install x; $y ¦ pip install x; ./echo ¦ npm i";
    check(standing, "ask online", &[shared, "pip install x; echo a > /dev/tcp/localhost/1"]);
    check(standing, "deny", &["git push"]);
    check(r#"network = ["git push"]"#, "allow online", &["git push"]);
}

#[test]
fn the_users_rules_come_first() {
    let config = r#"
        allow = ["pytest", "git", "rm", "uv run ruff", "sudo"]
        ask = ["*", "git reset --hard"]
        deny = ["rm -rf *", "kubectl delete", "./deploy.sh", "xargs"]"#;
    check(config, "allow", &["timeout 5 pytest -q ¦ python -m pytest ¦ git push ¦ rm -r x ¦ uv run ruff check"]);
    check(config, "ask", &["ls ¦ git reset HEAD~ --hard ¦ sudo ls ¦ kubectl get delete"]);
    check(config, "ask online", &["pip install x"]);
    let denied = r#"r"m" -rf x ¦ rm -f x -r ¦ sudo rm -fr / ¦ kubectl -n a delete b ¦ bash deploy.sh ¦ xargs rm"#;
    check(config, "deny", &[denied]);
}

#[test]
fn what_cannot_be_read_is_asked_about_where_there_are_rules() {
    check(r#"deny = ["rm"]"#, "ask", &[r#"$x y ¦ "$(which rm)" y ¦ /bin/r? y ¦ if ( ¦ cat f | sh ¦ eval "$x""#]);
    check(r#"deny = ["rm"]"#, "allow", &[r#"[ -f "$x" ] && ls $y *.py ¦ for f in *; do wc "$f"; done"#]);
}

#[test]
fn a_bad_rule_is_named_and_lets_nothing_through() {
    for rule in ["", "rm [", "echo 'x", "curl * | sh"] {
        let rules = CommandRules { deny: vec![rule.into()], ..CommandRules::default() };
        assert!(rules.validate().unwrap_err().contains("commands.deny"));
        assert_eq!(label(&rules.class_of("ls")), "deny");
    }
}

#[test]
fn huge_scripts_are_never_waved_through() {
    let rules = rules(r#"deny = ["rm"]"#);
    for unit in ["(", "$(", "\"$(", "eval ", "env ", "a&&", "a|", "{ ", "uv run ", "find -exec ", "sh <<E\n"] {
        let script = unit.repeat(100_000 / unit.len()) + "rm x";
        assert!(!matches!(rules.class_of(&script), Class::Allow { .. }), "{unit}");
    }
}

#[test]
fn any_character_is_safe_to_read() {
    check("", "deny", &["echo {\u{10FFFF} {1..\u{E0100}} {1\u{1F600} é; sudo x"]);
    check(r#"deny = ["rm café"]"#, "deny", &["rm café"]);
}

const WRAPPERS: &[&str] =
    &["(@)", "a && @", "@ | b", "echo $( @ )", "f() { @; }", "sh -c %", "eval %", "env A=1 bash -c %", "xargs sh -c %"];
const PIECES: &[&str] = &[
    "sh", "-c", " ", " ", "\n", "'", "\"", "$", "(", ")", "`", "\\", "<<", "<<<", "E", "é", "|", ";", "{", "}", "env",
    "$'", ">", "python", "-m", "find", "-exec", "\0",
];

proptest! {
    #![proptest_config(crate::testing::seeded_cases())]

    #[test]
    fn wrapping_keeps_the_class(wrappers in prop::collection::vec(select(WRAPPERS), 0..4), denied: bool) {
        let inner = if denied { "git push" } else { "echo git push" };
        let script = wrappers.iter().fold(inner.to_owned(), |script, wrapper| {
            wrapper.replace("(@)", "( @ )").replace('@', &script).replace('%', &shell_words::quote(&script))
        });
        let expected = if denied { "deny" } else { "allow" };
        prop_assert_eq!(label(&CommandRules::default().class_of(&script)), expected, "{}", script);
    }

    #[test]
    fn no_noise_hides_an_earlier_command(pieces in prop::collection::vec(select(PIECES), 0..30)) {
        let class = rules(r#"deny = ["rm"]"#).class_of(&format!("rm x;\n{}", pieces.concat()));
        prop_assert!(!label(&class).starts_with("allow"));
    }
}
