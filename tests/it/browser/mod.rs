//! The page, used in a real browser.

mod chromium;
mod clicks;
mod finding;
mod lessons;
mod morning;
mod truth;

use std::io::Write;

use chromium::{Chromium, ENTER};
use rustix::process::Signal;

use crate::support::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

/// Shows the run, or without one the first screen. The daemon lives as long as the value.
fn visit(page: &Chromium, project: &Project, run: Option<&str>) -> Web {
    let web = Web::start(project, &[]);
    page.open(&format!("{}#/{}", web.link, run.map(|run| format!("runs/{run}")).unwrap_or_default()));
    web
}

fn last_run(project: &Project) -> String {
    project.show()["run"].as_str().unwrap().to_owned()
}

/// Leaves a run that waits for leave to touch this file.
fn await_permission(project: &Project, file: &str) -> String {
    project.model.always("command_executor", shell(&format!("touch {file}")));
    project
        .run_tasks(&[with(command_task(), "description", format!("Make {file}"))], &["--set", "commands.ask=['touch']"])
        .exits(3);
    last_run(project)
}

#[test]
fn a_run_is_started_answered_watched_and_undone() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::large();
    project.write("notes.txt", MARKUP);
    project.write("agent.toml", "[[schedule]]\nname = 'spring'\ncron = '0 0 1 4 *'\nobjective = 'Clean up'\n");
    project.model.always("planner", plan(&[write_task("greeting.txt"), write_task("farewell.txt")]));
    let ask = tool_call("ask_user", json!({"question": format!("Which language? {MARKUP}")}));
    let read = tool_call("read_file", json!({"path": "notes.txt"}));
    project.model.script("code_writer", [ask, read, fenced("hej").into(), fenced(MARKUP).into()]);
    let Web { daemon: _daemon, link, .. } = Web::start(&project, &[]);

    page.open(link.split('?').next().unwrap());
    page.sees("main", "needs its token");
    page.open(&link);
    page.sees("main", "Nothing needs you");
    assert_eq!(page.eval("location.search"), "");
    page.type_into("#check", "grep hej greeting.txt");
    page.type_into("#objective", &format!("Greet the reader {MARKUP}{ENTER}"));

    page.sees(".question", &format!("Which language? {MARKUP}"));
    page.type_into(".question input", &format!("Swedish{ENTER}"));
    page.sees("#view header", "Verified");
    page.sees(".verdict code", "grep hej greeting.txt");
    assert_eq!((project.read("greeting.txt").as_str(), page.count(".question input")), ("hej\n", 0));
    assert_mentions(&project.model.prompts("code_writer")[1], &["Swedish"]);
    page.sees(".checklist", "after 1");
    page.sees(".diff .added", "+hej");
    page.sees(".chart", "code writer");
    page.click("read_file");
    page.sees(".card.tool", MARKUP);
    assert_eq!(page.count("main img"), 0);
    assert_eq!(
        page.eval("performance.getEntries().some(it => /^http/.test(it.name) && !it.name.startsWith(origin))"),
        false
    );

    page.click("Undo");
    page.sees("#notices", "Undid the changes to 2 files");
    assert!(!project.path("greeting.txt").exists());
    page.click("Schedules");
    page.sees(".job", "spring");
    assert_eq!(page.count(".job time"), 3);
}

#[test]
fn a_run_is_stopped_and_the_page_catches_up_with_a_long_log_after_an_outage() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    project.model.always("planner", plan(&[write_task("out.txt")]));
    project.model.script("code_writer", [Reply::stall(), fenced("out").into()]);
    let Web { daemon, link, port, .. } = Web::start(&project, &[]);
    page.open(&link);
    page.type_into("#objective", &format!("Write the file{ENTER}"));
    page.sees(".live", "code writer is writing");
    page.click("Stop");
    page.sees("#view header", "Paused");

    daemon.signal(Signal::TERM);
    daemon.wait().exits(0);
    page.sees("body", "not answering");
    let flood = "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 10000)
                 INSERT INTO events (run, at, event)
                 SELECT id, '2027-01-01T00:00:00.000Z', json_object('event', 'warning', 'message', 'note ' || n) FROM counter, runs";
    rusqlite::Connection::open(project.beside("state/state.db")).unwrap().execute(flood, []).unwrap();
    let _again = Web::start(&project, &["--set", &format!("web.port={port}")]);
    page.sees(".timeline", "note 10000");
    let drawn = page.count(".entries > *");
    assert!(drawn <= 2000, "{drawn} entries are drawn");
    page.click("Show earlier");
    assert_eq!(page.count(".entries > *"), drawn + 200);
    assert_eq!(page.eval("document.querySelector('.entries > *').innerText"), format!("note {}", 9801 - drawn));

    page.click("Resume");
    page.sees("#view header", "Not verified");
    assert_eq!(project.read("out.txt"), "out\n");
    assert_eq!(page.eval("document.querySelector('#offline').hidden"), true);
}

#[test]
fn conversations_are_kept_and_an_exercise_is_handed_in() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    project.model.always("chat", format!("It is **here** {MARKUP}\n\n```python\ndef retry(): pass\n```"));
    crate::tutor::script_tutor(&project);
    let Web { daemon: _daemon, link, .. } = Web::start(&project, &[]);
    page.open(&link);
    page.click("Chat");
    page.click("New chat");
    page.type_into("#message", &format!("Where is the retry?{ENTER}"));
    page.sees(".assistant strong", "here");
    page.sees(".assistant .token-keyword", "def");
    page.sees(".assistant", MARKUP);

    page.click("New lesson");
    page.sees(".learner", "Level 1");
    page.click("New exercise");
    page.sees(".assistant", crate::tutor::SOLUTION.0);
    let (name, code) = crate::tutor::SOLUTION;
    let mut zip = zip::ZipWriter::new(std::fs::File::create(project.beside("work.zip")).unwrap());
    zip.start_file(format!("Übung\\{name}"), zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(code.as_bytes()).unwrap();
    zip.finish().unwrap();
    page.type_into("#file", project.beside("work.zip").to_str().unwrap());
    page.sees(".learner .pill.good", " of ");

    page.click("Where is the retry?");
    page.sees(".assistant", "def retry");
    page.click("Delete Where is the retry?");
    page.confirm();
    page.sees("main", "Ask, or learn");
    wait_for("one conversation to be left", || (page.count(".conversations a") == 1).then_some(()));
}

#[test]
fn a_run_shows_its_criteria_and_plots_its_number() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::large();
    project.write("a.txt", "bad one\nbad two\nbad three\n");
    let replies = [edit("bad one", "one"), edit("bad two", "bad 2"), edit("bad two", "two"), "DONE".into()];
    project.model.script("code_refactor", replies);
    project.cli(&["run", "--minimize", "grep -Hn bad a.txt; grep -c bad a.txt", "--check", "test -s a.txt"]).exits(0);
    let Web { daemon: _daemon, link, .. } = Web::start(&project, &[]);
    page.open(&link);
    page.click("grep -c bad");
    page.sees(".reason", "From 3 to 1; kept 2 of 3 changes");
    page.sees(".checklist .reason", "shown");
    assert_eq!((page.count(".plot circle"), page.count(".plot circle.kept")), (4, 3));
}
