//! The state folder of each release opens whole, and its work can be taken up.

mod folder;
mod record;

use std::path::{Path, PathBuf};

use self::folder::{NEUTRAL, relocate};
use crate::support::*;

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/state")
}

fn root_of(project: &Project) -> String {
    project.workspace().parent().unwrap().display().to_string()
}

fn each_release(test: impl Fn(&Project)) {
    let releases = std::fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = releases.filter(|release| release.is_dir()).collect();
    assert!(!releases.is_empty());
    releases.iter().for_each(|release| test(&with_state_of(release)));
}

fn with_state_of(release: &Path) -> Project {
    let project = Project::new();
    relocate(release, Path::new(&root_of(&project)), NEUTRAL, &root_of(&project));
    project
}

/// Oldest first.
fn runs(project: &Project) -> [String; 6] {
    let status = project.cli(&["status", "--json"]).exits(0).json();
    let ids = status["runs"].as_array().unwrap().iter().rev().map(|run| run["run"].as_str().unwrap().to_owned());
    ids.collect::<Vec<_>>().try_into().unwrap()
}

/// A later version may add fields, and nothing else.
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, then)| assert_keeps(&now[name], then, &format!("{place}.{name}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_keeps(now, then, &format!("{place}[]")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn everything_reads_as_it_did() {
    each_release(|project| {
        let readings: Value = serde_json::from_str(&project.read("../readings.json")).unwrap();
        for (command, then) in readings.as_object().unwrap() {
            let now = project.cli(&command.split(' ').chain(["--json"]).collect::<Vec<_>>()).exits(0).json();
            assert_keeps(&now, then, command);
        }
        project.cli(&["show", &runs(project)[0], "--report"]).exits(0).mentions(&[
            "verified",
            "+1 -1",
            "its unit",
            "absent-linter",
        ]);
        // Lessons decay as the fixture ages, so only their words are compared.
        project.cli(&["memory", "list", "--all"]).exits(0).mentions(&["db/versions", "plain words", "RATE = 19"]);
        project.cli(&["memory", "search", "migrations"]).exits(0).mentions(&["db/versions"]);
        project.cli(&["memory", "doctor"]).exits(0);
    });
}

#[test]
fn old_work_is_undone_brought_back_resumed_and_marked() {
    each_release(|project| {
        let [done, undone, _, _, paused, _] = runs(project);
        project.cli(&["undo", &done]).exits(0);
        project.cli(&["undo", &undone]).exits(0);
        assert_eq!([project.read("tax.py"), project.read("undone.txt")], ["RATE = 7\n", "taken back\n"]);

        project.model.always("code_writer", fenced("later")).always("tutor_reviewer", "Good: it is short.");
        project.answer("yes");
        project.cli(&["resume", &paused]).exits(0);
        assert_eq!(project.read("paused.txt"), "later\n");

        project.write("solution.py", crate::tutor::SOLUTION.1);
        project.cli(&["tutor", "hand-in", "solution.py"]).exits(0).mentions(&["4 of 4"]);
    });
}

#[test]
fn a_run_that_was_started_with_a_removed_alias_resumes() {
    // No later release takes these words, so none can have stored them.
    let project = &with_state_of(&fixtures().join("0.1.0"));
    let set = json!([
        "sandbox.backend=bwrap",
        "sandbox.backend=auto",
        "tool=[]",
        r#"schedule=[{name = "nightly", cron = "0 3 * * *", objective = "Tidy", missed = "catch-up"}]"#,
    ]);
    let update = "UPDATE runs SET record = json_set(record, '$.overrides.set', json(?1))";
    rusqlite::Connection::open(project.beside("state/state.db")).unwrap().execute(update, [set.to_string()]).unwrap();

    let [.., paused, _] = runs(project);
    project.model.always("code_writer", fenced("later"));
    project.answer("yes");
    project.cli(&["resume", &paused]).exits(0);
    assert_eq!(project.read("paused.txt"), "later\n");
}

fn stored_events(project: &Project, run: &str) -> Vec<(i64, Value)> {
    let database = rusqlite::Connection::open(project.beside("state/state.db")).unwrap();
    let mut query = database.prepare("SELECT number, event FROM events WHERE run = ?1 ORDER BY number").unwrap();
    let rows = query.query_map([run], |row| Ok((row.get(0)?, row.get::<_, String>(1)?))).unwrap();
    rows.map(Result::unwrap).map(|(number, event)| (number, serde_json::from_str(&event).unwrap())).collect()
}

#[test]
fn the_daemon_works_off_the_queue_and_serves_old_events_and_conversations() {
    each_release(|project| {
        project.model.always("code_writer", fenced("later"));
        let [earlier @ .., queued] = runs(project);
        let stored = earlier.map(|run| (stored_events(project, &run), run));
        let web = Web::start(project, &[]);
        web.wait_until(&format!("/runs/{queued}"), |run| run["status"] == "done");
        assert_eq!(project.read("queued.txt"), "later\n");

        for (events, run) in stored {
            let last = events.last().unwrap().0;
            let sent = web.follow(&format!("/runs/{run}/events"), &[]).until(|sent| sent.id == Some(last));
            let sent: Value = sent.into_iter().filter(|sent| sent.id.is_some()).map(|sent| sent.data).collect();
            assert_keeps(&sent, &events.into_iter().map(|(_, event)| event).collect(), &run);
        }
        let said = json!({"messages": [{"text": "What is the rate?"}, {"text": "The rate is **seven**."}]});
        assert_keeps(&web.get("/conversations/1"), &said, "the conversation");
    });
}
