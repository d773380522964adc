//! A package is locked and audited by whichever route it comes. The managers are stand-ins that reach no registry.

use crate::support::*;

const NETWORK: &str = "[commands]\nnetwork = ['npm', 'cargo', 'uv', 'pip']\n";
const NO_PACKAGES: &str = "{\"dependencies\": {}}\n";

/// Its audit flags `risky`, in a report too long for a command's output.
const NPM: &str = r#"case "$*" in
  audit*) via=; grep -q risky package-lock.json && via='{"name": "risky", "url": "GHSA-1"}'
    printf '{"pad": "%0100000d", "vulnerabilities": {"x": {"via": [%s]}}}' 0 "$via"; [ -z "$via" ] ;;
  *--offline) cmp -s package.json package-lock.json ;;
  *--no-fund) cp package.json package-lock.json ;;
  *) for name; do :; done; echo "{\"dependencies\": {\"$name\": \"1\"}}" | tee package.json > package-lock.json ;;
esac"#;

/// Every package comes in version 1.5, and `wrapper` needs `risky`.
const PYTHON: &str = r#"case "$*" in
  *--dry-run*) shift 8; for name; do
      grep -q "^${name%%[=>]*}" .venv/installed || exit 1
      echo "Requirement already satisfied: $name in .venv (1.5)"
      [ "${name%%=*}" != wrapper ] || echo "Requirement already satisfied: risky in .venv (from wrapper) (1.5)"
    done ;;
  *-r*) cat requirements.txt >> .venv/installed ;;
  *) for name; do :; done; echo "$name" >> .venv/installed ;;
esac"#;

const PIP_AUDIT: &str = r#"if grep -q risky "$2"; then found='"name": "risky", "vulns": [{"id": "PYSEC-1"}]'
elif grep -q private "$2"; then found='"name": "private", "skip_reason": "not found"'
else found='"name": "fine", "vulns": []'; fi
echo "{\"dependencies\": [{$found}]}""#;

fn npm(project: &Project) -> &Project {
    project.install("npm", NPM).write("agent.toml", NETWORK);
    project.write("package.json", NO_PACKAGES).write("package-lock.json", NO_PACKAGES)
}

fn pip(project: &Project) -> &Project {
    project.install("pip-audit", PIP_AUDIT).install("../project/.venv/bin/python", PYTHON);
    project.write(".venv/pyvenv.cfg", "").write(".venv/installed", "old\n");
    project.write("agent.toml", NETWORK).write("requirements.txt", "old\n")
}

fn depending_on(names: &[&str]) -> String {
    let entries: Vec<String> = names.iter().map(|name| format!("\"{name}\": \"1\"")).collect();
    format!("{{\"dependencies\": {{{}}}}}\n", entries.join(", "))
}

fn rewrite(project: &Project, path: &str, text: &str) -> Outcome {
    project.model.always("code_writer", fenced(text));
    project.run_tasks(&[with(write_task(path), "check", "true")], &ONE_ATTEMPT)
}

/// What the worker is told of each name.
fn add(project: &Project, names: &[&str]) -> (Outcome, Vec<String>) {
    let calls: Vec<_> = names.iter().map(|name| ("add_package", json!({"names": [name]}))).collect();
    project.model.script("code_writer", [Reply::tool_calls(&calls), fenced("new").into()]);
    let outcome = project.run_tasks(&[write_task("out.txt")], &ONE_ATTEMPT).exits(0);
    (outcome, project.model.last("code_writer").observations())
}

fn unaudited(outcome: &Outcome) -> String {
    let warnings = outcome.events_named("warning").into_iter().map(|event| event["message"].to_string());
    warnings.filter(|message| message.contains("not audited")).collect()
}

#[test]
fn the_tool_takes_back_a_package_with_an_advisory_and_locks_a_sound_one() {
    let project = Project::large();
    let before = npm(&project).tree();
    let (outcome, told) = add(&project, &["risky", "--registry=x", "a; touch b", "fine"]);
    assert_mentions(&told[0], &["GHSA-1", "nothing was added"]);
    assert!(told[1].contains("refused") && told[2].contains("refused"));
    assert_mentions(&told[3], &["no new advisory"]);
    assert_eq!((project.read("package-lock.json"), unaudited(&outcome)), (depending_on(&["fine"]), String::new()));
    project.cli(&["undo"]).exits(0);
    assert_eq!(project.tree(), before);
}

#[test]
fn an_edited_manifest_is_locked_and_audited_in_both_profiles() {
    each_profile(|project| {
        let before = npm(project).tree();
        assert_mentions(&rewrite(project, "package.json", &depending_on(&["risky"])).exits(1).rejection(), &["GHSA-1"]);
        assert_eq!(project.tree(), before);
        rewrite(project, "package.json", &depending_on(&["fine"])).exits(0);
        assert_eq!(project.read("package-lock.json"), depending_on(&["fine"]));
    });
}

#[test]
fn an_advisory_that_was_there_before_rejects_nothing() {
    let (project, old) = (Project::new(), depending_on(&["risky"]));
    npm(&project).write("package.json", &old).write("package-lock.json", &old);
    assert_eq!(unaudited(&rewrite(&project, "package.json", &depending_on(&["risky", "fine"])).exits(0)), "");
}

#[test]
fn a_download_waits_for_one_permission_which_covers_the_audit() {
    let project = Project::new();
    npm(&project).write("agent.toml", "");
    rewrite(&project, "package.json", &depending_on(&["fine"])).exits(3);
    assert_mentions(project.question()["text"].as_str().unwrap(), &["npm install", "network", "adds fine"]);
    assert_eq!(project.read("package.json"), NO_PACKAGES);
    project.answer("yes");
    assert_eq!(unaudited(&project.cli(&["resume", "--yes", "--json"]).exits(0)), "");
    assert_eq!(project.read("package-lock.json"), depending_on(&["fine"]));
}

#[test]
fn a_denied_manager_adds_nothing() {
    let project = Project::new();
    npm(&project).write("agent.toml", "[commands]\ndeny = ['npm install']\n");
    assert_mentions(&rewrite(&project, "package.json", &depending_on(&["fine"])).exits(1).rejection(), &["denied"]);
}

#[test]
fn a_change_that_adds_no_dependency_runs_no_manager() {
    let project = Project::new();
    npm(&project).install("npm", "touch ran; false");
    rewrite(&project, "package.json", r#"{"version": "2.0.0", "dependencies": {}}"#).exits(0);
    assert!(!project.path("ran").exists());
}

#[test]
fn what_no_audit_has_judged_is_called_not_audited() {
    let project = Project::new();
    npm(&project).install("npm", r#"[ "$1" != audit ] || { echo '{"error": {}}'; echo no database >&2; }"#);
    let warning = |path, text: &str| unaudited(&rewrite(&project, path, text).exits(0));
    assert_mentions(&warning("package.json", &depending_on(&["a"])), &["no database"]);
    project.write("web/yarn.lock", "");
    assert_mentions(&warning("web/package.json", &depending_on(&["a"])), &["not locked"]);
    pip(&project);
    assert_mentions(&warning("requirements.txt", "old\nprivate"), &["cannot look up private"]);
}

#[test]
fn a_clean_audit_does_not_count_once_the_run_has_changed_its_settings() {
    let project = Project::new();
    npm(&project).model.always("command_executor", shell("echo omit=dev > .npmrc && npm install fine"));
    assert_mentions(&unaudited(&project.run_tasks(&[command_task()], &[]).exits(0)), &[".npmrc"]);
}

#[test]
fn pip_gets_a_pinned_line_and_what_it_brings_along_is_audited() {
    let project = Project::large();
    let (_, told) = add(pip(&project), &["wrapper", "fine>=1"]);
    assert_mentions(&told[0], &["risky: PYSEC-1"]);
    assert_eq!(project.read("requirements.txt"), "old\nfine==1.5\n");
}

#[test]
fn a_bare_pip_install_is_recorded_too() {
    let install = |name: &str| format!(".venv/bin/python -m pip install {name}");
    let project = Project::large();
    pip(&project).model.script("command_executor", [shell(&install("risky")), shell(&install("fine"))]);
    assert_mentions(&project.run_tasks(&[command_task()], &[]).exits(0).rejection(), &["PYSEC-1"]);
    project.model.script("code_writer", [call_run(&install("more")), fenced("new").into()]);
    project.run_tasks(&[write_task("out.txt")], &[]).exits(0);
    assert_eq!(project.read("requirements.txt"), "old\nfine==1.5\nmore==1.5\n");
}

/// Writes wheels of `old` in versions 1 and 2, and of `new`, which needs the second.
const WHEELS: &str = r#"import os, zipfile
os.mkdir('wheels')
for name, version, needs in [('old', 1, ''), ('old', 2, ''), ('new', 1, 'Requires-Dist: old>=2\n')]:
    with zipfile.ZipFile(f'wheels/{name}-{version}-py3-none-any.whl', 'w') as wheel:
        info = f'{name}-{version}.dist-info'
        wheel.writestr(f'{name}.py', f'VERSION = {version}\n')
        wheel.writestr(f'{info}/METADATA', f'Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}')
        wheel.writestr(f'{info}/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n')
        wheel.writestr(f'{info}/RECORD', f'{name}.py,,\n')
"#;

#[test]
fn a_rejected_install_leaves_the_versions_that_pip_had_installed() {
    let project = Project::large();
    let sh = |script: &str| {
        let output =
            std::process::Command::new("sh").args(["-c", script]).current_dir(project.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    project.write("agent.toml", NETWORK).write("../wheels.py", WHEELS);
    project.write(".venv/pip.conf", "[install]\nno-index = true\nfind-links = wheels\n");
    sh("python3 ../wheels.py && python3 -m venv .venv && env -u PIP_FIND_LINKS .venv/bin/pip install old==1");
    project.model.always("command_executor", shell(".venv/bin/python -m pip install new"));
    let task = with(command_task(), "check", ".venv/bin/pip freeze; false");
    assert_mentions(&project.run_tasks(&[task], &ONE_ATTEMPT).exits(1).rejection(), &["new==1", "old==2"]);
    assert_eq!(sh(".venv/bin/pip freeze"), "old==1\n");
}

#[test]
fn a_replaced_version_is_fetched_again_only_if_it_came_from_a_registry() {
    const INSTALL: &str = r#"for word; do case $word in *@*) name=${word%@*}
  mkdir -p node_modules/$name; echo "{\"name\": \"$name\", \"version\": \"${word##*@}\"}" > node_modules/$name/package.json
esac; done"#;
    let project = Project::large();
    project.install("npm", INSTALL).write("agent.toml", NETWORK);
    let manifest = |name: &str| format!("node_modules/{name}/package.json");
    for name in ["@team/public", "own"] {
        project.write(&manifest(name), json!({"name": name, "version": "1"}).to_string());
    }
    let record = json!({"packages": {
        "node_modules/@team/public": {"resolved": "https://registry.example/@team/public/-/public-1.tgz"},
        "node_modules/own": {"resolved": "git+ssh://git@git.example/own.git#1"},
    }});
    project.write("node_modules/.package-lock.json", record.to_string());
    project.model.always("command_executor", shell("npm install @team/public@2 own@2 new@1 && false"));
    project.run_tasks(&[command_task()], &ONE_ATTEMPT).exits(1).mentions(&["replaced own 1"]);
    assert!(project.read(&manifest("@team/public")).contains(r#""1""#) && !project.path("node_modules/new").exists());
    assert!(project.read(&manifest("own")).contains(r#""2""#));
}

#[test]
fn uv_and_cargo_are_audited_by_their_lock_files() {
    let lock = r#"printf '[[package]]\nname = "%s"\nversion = "1"\nsource.registry = "r"\n' "$2" > "#;
    let cargo_audit = r#"grep -q risky Cargo.lock && found='{"package": {"name": "risky"}, "advisory": {"id": "RS-1"}}'
        echo "{\"database\": {\"advisory-count\": 1}, \"vulnerabilities\": {\"list\": [$found]}}""#;
    for (manager, manifest, file, advisory) in
        [("uv", "pyproject.toml", "uv.lock", "PYSEC-1"), ("cargo", "Cargo.toml", "Cargo.lock", "RS-1")]
    {
        let project = Project::large();
        project.install(manager, &format!("[ \"$1\" != add ] || {lock}{file}")).install("pip-audit", PIP_AUDIT);
        project.install("cargo-audit", cargo_audit).write("agent.toml", format!("check = 'true'\n{NETWORK}"));
        let (_, told) = add(project.write(manifest, "").write(file, ""), &["risky", "fine"]);
        assert_mentions(&told[0], &[advisory]);
        assert_mentions(&told[1], &["no new advisory"]);
        assert_mentions(&project.read(file), &["fine"]);
    }
}

#[test]
fn a_package_that_was_allowed_is_not_asked_about_again_once_it_is_pinned() {
    let project = Project::large();
    pip(&project).write("agent.toml", "");
    project.install("../project/.venv/bin/python", &PYTHON.replace(".venv/installed", "installed"));
    project.model.always(
        "code_writer",
        Reply::with(|request| match request.prompt().contains("fails") {
            true => fenced("old\nfine==1.5\n# again"),
            false => fenced("old\nfine"),
        }),
    );
    let task = with(write_task("requirements.txt"), "check", "grep -q again requirements.txt");
    project.write("installed", "old\n").run_tasks(&[task], &[]).exits(3);
    project.answer("yes");
    project.cli(&["resume", "--yes"]).exits(0);
    assert_eq!(project.read("requirements.txt"), "old\nfine==1.5\n# again\n");
}
