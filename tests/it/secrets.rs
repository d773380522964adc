//! Credentials reach no prompt, what is no credential is left alone, and the mask reaches no file.

use crate::support::*;

const PRIVATE_KEY: &str = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\ncanary9xQ2mZ7pL4vB8nR1tY6wK3\n-----END PRIVATE KEY-----\n";
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nMIIDdzCCAl+gAwIBAgIEAgAAuTANBgkq\n-----END CERTIFICATE-----\n";

/// In each, `@@` becomes a value of its own.
const CREDENTIAL_FILES: &[(&str, &str)] = &[
    (
        "a/b/c/d/e/f/.env.production",
        "PW=@@\n# OLD_TOKEN=@@\nDB=postgres://app:@@@db/app\nHOOK=https://h.example/T0/@@abcd\n",
    ),
    (".dev.vars", "STRIPE_KEY=\"@@\"\n"),
    ("web/.npmrc", "//registry.example:8443/:_authToken=@@\n_password = \"@@\"\n"),
    (".yarnrc", "\"//registry.example/:_authToken\" \"@@\"\n"),
    (".yarnrc.yml", "npmScopes:\n  acme:\n    npmAuthToken: '@@' # mine\n"),
    ("bunfig.toml", "[install.scopes]\nacme = { token = \"@@\", url = \"https://r.example\" }\n"),
    ("pip.conf", "[global]\nextra-index-url =\n    https://me:@@@pypi.example/simple\n"),
    (".pypirc", "[pypi]\nusername = __token__\npassword = @@\n"),
    (".cargo/credentials.toml", "[registry]\ntoken = \"@@\"\n"),
    (".m2/settings.xml", "<settings><server><id>x</id><password>@@&amp;</password></server></settings>\n"),
    ("gradle.properties", "org.gradle.jvmargs=-Xmx2g\nmavenPassword:@@\n"),
    (".bundle/config", "---\nBUNDLE_GEMS__EXAMPLE__COM: \"me:@@\"\n"),
    (".gem/credentials", "---\n:rubygems_api_key: @@\n"),
    ("config/master.key", "@@\n"),
    ("config/database.yml", "production:\n  password: @@\n"),
    ("auth.json", r#"{"github-oauth": {"github.com": "@@"}, "http-basic": {"r.example": {"password": "@@"}}}"#),
    ("NuGet.Config", "<feed><add key=\"ClearTextPassword\" value=\"@@\" /></feed>\n"),
    ("appsettings.Production.json", "// mine\n{\"ConnectionStrings\": {\"Main\": \"Server=db;Password=@@;\"}}"),
    (".docker/config.json", r#"{"auths": {"r.example": {"auth": "@@"}}}"#),
    (".kube/config", "users:\n- name: me\n  user:\n    token: @@\n    client-key-data: @@\n"),
    (".aws/credentials", "[default]\naws_secret_access_key = @@\n"),
    ("acme-0123456789ab.json", r#"{"type": "service_account", "private_key": "-----BEGIN PRIVATE KEY-----\n@@\n"}"#),
    ("prod.tfvars", "db = { password = \"@@\" }\napi_token = <<EOT\n@@\nEOT\n"),
    (".git-credentials", "https://me:@@@git.example\n"),
    (".netrc", "machine x login me password @@\n"),
    (".pgpass", "db:5432:app:me:@@\n"),
    (".my.cnf", "[client]\npassword=@@\n"),
    ("secrets.yaml", "tokens:\n  - @@\nsigning: |\n  @@\n"),
    ("credentials.json", "{\"password\": \"@@\", broken"),
    ("tls/server.pem", PRIVATE_KEY),
];

/// Everything that the model, the events and the report hold after `check` has failed.
fn told_by(project: &Project, check: &str) -> String {
    project.model.always("code_writer", fenced("text")).always("planner", "no");
    let outcome = project.run_tasks(&[write_task("out.txt")], &["--check", &format!("{check}; false")]);
    let prompts: String = project.model.requests().iter().map(|request| request.prompt()).collect();
    prompts + &outcome.stdout + &outcome.stderr + &project.cli(&["show", "--report"]).stdout
}

fn write(project: &Project, path: &str, text: &str) -> Outcome {
    project.model.always("code_writer", fenced(text));
    project.run_tasks(&[write_task(path)], &ONE_ATTEMPT)
}

#[test]
fn the_credentials_of_each_ecosystem_are_masked_and_their_files_hidden() {
    let place = regex::Regex::new("@@").unwrap();
    for (batch, files) in CREDENTIAL_FILES.chunks(10).enumerate() {
        let (project, mut count) = (Project::large(), 1000);
        for (path, text) in files {
            let filled = place.replace_all(text, |_: &regex::Captures| {
                count += 1;
                format!("canary-{count}-z")
            });
            project.write(path, &*filled);
        }
        match batch {
            0 => project.init_repository(),
            1 => project.write(".gitignore", "config/\n.docker/\n"),
            _ => &project,
        };
        let paths: Vec<&str> = files.iter().map(|(path, _)| *path).collect();

        let told = told_by(&project, &format!("grep -h 'canar[y]' {}", paths.join(" ")));

        let leaks: Vec<_> = told.split("\\n").flat_map(str::lines).filter(|line| line.contains("canary")).collect();
        assert!(leaks.is_empty() && told.contains("[REDACTED]"), "{leaks:#?}");
        let found = project.cli(&["search", "canary", "--json"]).stdout;
        let is_worked_on = |path: &str| path.contains("appsettings") || path.contains("database");
        assert!(paths.iter().all(|path| is_worked_on(path) || !found.contains(path)), "{found}");
    }
}

#[test]
fn a_command_that_fails_on_a_hidden_file_is_told_why_and_no_setting_is_advised() {
    let project = Project::new();
    project.write("fixtures/.netrc", "machine example.org login me password k3Jx9-Qw7pLm2\n");
    let script = r#"python3 -c 'import netrc; netrc.netrc("fixtures/.netrc")'"#;
    let outcome = project.cli(&["sandbox", "run", "--", "sh", "-c", script]).exits(1);
    let outcome = outcome.mentions(&["only the check can read secret files: fixtures/.netrc"]);
    assert!(!outcome.stderr.contains("set sandbox."), "{}", outcome.stderr);
}

#[test]
fn settings_and_stand_ins_are_shown_and_may_be_written() {
    let plain = "AWS_REGION=ap-southeast-2\nNEXTAUTH_URL=http://localhost:3000\nDB_HOST=db1.eu2.example.com\nDB_PORT=5432\n\
        AUTH_USER=deploy2024\nAUTH_ENABLED=true\nTOKEN_TTL=360000\nPOSTGRES_PASSWORD=postgres\nSSH_KEY=/home/me/id_ed25519\n\
        LLM_API_KEY=ollama\nA_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\nB_TOKEN=${OTHER}\nC_SECRET=<fill in>\n";
    let project = Project::large();
    project.write(".env", format!("{plain}D_KEY=your-api-key-here\n"));

    let told = told_by(&project, "cat .env");

    assert_mentions(&told, &plain.lines().collect::<Vec<_>>());
    write(&project, ".env.example", &format!("{plain}D_KEY=your-api-key-here\n")).exits(0);
}

#[test]
fn a_file_of_a_secret_kind_without_a_credential_is_ordinary() {
    let npmrc = "save-exact=true\nalways-auth=true\n//r.example/:_authToken=${NPM_TOKEN}\n";
    let project = Project::large();
    project.write(".npmrc", npmrc).write("ca.pem", CERTIFICATE).write("both.pem", [CERTIFICATE, PRIVATE_KEY].concat());
    let calls = [".npmrc", "ca.pem", "both.pem"].map(|path| ("read_file", json!({"path": path})));
    project.model.script("code_refactor", [Reply::tool_calls(&calls), edit("save-exact=true", "fund=false").into()]);

    project.run_tasks(&[edit_task(".npmrc")], &[]).exits(0);

    let seen = project.model.last("code_refactor").observations().concat();
    assert_mentions(&seen, &["${NPM_TOKEN}", "MIIDdzCC", "both.pem is a secret file"]);
    assert_eq!(project.read(".npmrc"), npmrc.replace("save-exact=true", "fund=false"));
}

#[test]
fn a_weak_password_is_masked_only_as_a_password() {
    let project = Project::large();
    project.write(".env", "PASSWORD=swordfish\nDB_PASS=hunter2\n").write(".netrc", "machine x password marlin\n");
    project.write("fish.py", "def swordfish(marlin):\n    return hunter2\n");

    let told = told_by(&project, "cat .env .netrc fish.py");

    assert_mentions(&told, &["def swordfish(marlin)", "return hunter2"]);
    assert!(["=swordfish", "=hunter2", "password marlin"].iter().all(|line| !told.contains(line)));
}

#[test]
fn the_sources_release_a_value_but_not_the_models_key() {
    for is_tracked in [true, false] {
        let project = Project::large();
        project.write("notes.md", "Use dev-4471-local or canary-9902.\n");
        is_tracked.then(|| project.init_repository());
        project.write(".env", "SECRET_KEY=dev-4471-local\nLLM_API_KEY=canary-9902\n");

        let told = told_by(&project, "cat notes.md");

        assert!(told.contains("Use dev-4471-local or [REDACTED].") && !told.contains("canary"));
        write(&project, "a.txt", "dev-4471-local").exits(0);
        write(&project, "b.txt", "canary-9902").exits(1).mentions(&["puts a secret"]);
    }
}

#[test]
fn what_a_run_wrote_releases_nothing() {
    for is_tracked in [true, false] {
        let project = Project::large();
        project.write("notes.md", "Notes\n");
        is_tracked.then(|| project.init_repository());
        project.write(".env", "PW=canary-4471\n").model.always("code_writer", fenced("text"));
        project.run_tasks(&[write_task("a.txt")], &["--check", "cat .env > notes.md"]).exits(0);

        assert_mentions(&project.read("notes.md"), &["canary"]);
        assert!(!told_by(&project, "cat notes.md").contains("canary"));
        if is_tracked {
            project.git(&["add", "notes.md"]);
            write(&project, "b.txt", "canary-4471").exits(0);
        }
    }
}

#[test]
fn an_edit_of_a_masked_file_keeps_its_secrets() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let code = format!(
        "KEY = \"\"\"{}\"\"\"\r\nclient = connect('{token}', retries=1)\r\n",
        PRIVATE_KEY.replace('\n', "\r\n")
    );
    let (old, new) = ("client = connect('[REDACTED]', retries=1)", "client = connect('[REDACTED]', retries=2)");
    let whole = fenced(&format!("KEY = \"\"\"[REDACTED]\n\"\"\"\n{new}"));
    let twice = file("m.py", &edit(old, &old.replace('1', "3"))) + &file("m.py", &edit("retries=3", "retries=2"));
    for (profile, reply) in [
        (Profile::Small, whole.clone()),
        (Profile::Large, whole),
        (Profile::Large, edit(old, new)),
        (Profile::Large, twice),
    ] {
        let project = Project::with_profile(profile);
        project.write("m.py", &code).model.always("code_refactor", reply);

        project.run_tasks(&[edit_task("m.py")], &[]).exits(0);

        assert!(project.model.last("code_refactor").prompt().contains(old));
        assert_eq!(project.read("m.py"), code.replace("retries=1", "retries=2"));
    }
}

#[test]
fn the_mask_lands_in_no_file() {
    let project = Project::large();
    project.write(".env", "PW=canary-4471\n").write("agent.toml", "check = 'cat .env'");
    write(&project, "a.py", "OTHER = '[REDACTED]'").exits(1).mentions(&["stands for a secret"]);
    project.model.always("command_executor", shell("echo 'PW=[REDACTED]' > b.txt"));
    project.run_tasks(&[command_task()], &ONE_ATTEMPT).exits(1).mentions(&["stands for a secret"]);
    let tasks = project.write("agent.toml", "").checklist(&[write_task("a.py")]);
    project.cli(&["run", "Log in with canary-4471", "--yes", "--checklist", &tasks]).exits(1);

    assert_eq!(project.files(), [".env", "agent.toml"]);
}

#[test]
fn the_marker_is_ordinary_text_where_the_work_is_about_it() {
    let scrubber = "def scrub(_):\n    return '[REDACTED]'\n";
    write(&Project::large(), "a.py", scrubber).exits(0);

    let project = Project::large();
    project.write(".env", "PW=canary-4471\n").write("agent.toml", "check = 'cat .env'");
    project.model.always("code_writer", fenced(scrubber));
    project.run_tasks(&[with(write_task("a.py"), "description", "Scrub logs with [REDACTED]")], &[]).exits(0);
    project.model.always("code_refactor", edit("def scrub(_):", "HIDDEN = '[REDACTED]'\ndef scrub(_):"));
    project.run_tasks(&[edit_task("a.py")], &[]).exits(0);
}
