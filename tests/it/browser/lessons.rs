//! Chat and the tutor.

use super::*;
use crate::tutor::{SOLUTION, script_tutor};

fn begin(page: &Chromium, kind: &str, opening: &str) {
    page.click("Chat");
    page.click(kind);
    page.sees(".log", opening);
}

fn say(page: &Chromium, words: &str) {
    page.holds("[...document.querySelectorAll('.talk form button')].some(it => it.innerText == 'Send' && !it.hidden)");
    page.type_into("#message", &format!("{words}{ENTER}"));
}

#[test]
fn each_lesson_keeps_its_exercise_and_takes_a_single_file() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    script_tutor(&project);
    project.model.always("tutor_router", json!({"wants": "new_exercise", "topic": "prices"}));
    let _web = visit(&page, &project, None);
    begin(&page, "New lesson", "Ready for");
    say(&page, "prices");
    page.sees(".learner", "Shopping total");
    assert_mentions(&project.model.last("tutor_router").prompt(), &["only name a topic"]);
    say(&page, "Can I have a hint for the new exercise?");
    page.sees(".assistant", "running sum");

    let other = "Title: Double\nTask: Given a number, return twice that number.\nFunction: `def double(n):`";
    project
        .model
        .always("exercise_writer", other)
        .always("solution_writer", fenced("def double(n):\n    return n * 2"));
    project.model.always(
        "test_writer",
        fenced("assert double(1) == 2\nassert double(2) == 4\nassert double(5) == 10\nassert double(7) == 14"),
    );
    begin(&page, "New lesson", "Ready for");
    say(&page, "numbers");
    page.sees(".learner", "Double");

    page.click("prices");
    page.click("Show it again");
    page.holds("document.querySelectorAll('.assistant').length == 3 && !document.querySelector('.writing')");
    project.write("../solution.py", SOLUTION.1).model.always("tutor_reviewer", "Good.\n\n".repeat(60));
    page.type_into("#file", project.beside(SOLUTION.0).to_str().unwrap());
    page.sees(".learner .pill.good", "4 of 4");
    page.holds("(log => Math.abs([...log.querySelectorAll('.assistant')].at(-1).offsetTop - log.scrollTop) < log.clientHeight / 2)(document.querySelector('.log'))");
    say(&page, "/progress");
    page.sees(".assistant", "Open exercise: Shopping total");
}

#[test]
fn a_folder_is_taken_whatever_its_name_and_environment_and_a_bad_zip_is_explained() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    script_tutor(&project);
    project
        .write("../target/solution.py", SOLUTION.1)
        .write("../target/venv/big", vec![0; 22 << 20])
        .write("../bad.zip", "no");
    let _web = visit(&page, &project, None);
    begin(&page, "New lesson", "Ready for");
    page.click("New exercise");
    page.sees(".learner", "Shopping total");
    page.type_into("#file", project.beside("bad.zip").to_str().unwrap());
    page.sees("#notices", "no zip at all");
    page.type_into("#folder", project.beside("target").to_str().unwrap());
    page.sees(".learner .pill.good", "4 of 4");
}

#[test]
fn a_stopped_message_is_withdrawn_and_a_deleted_chat_is_gone() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::large();
    project.model.script("chat", [Reply::stall_after("So far, so good "), "Fine.".into()]);
    let web = visit(&page, &project, None);
    begin(&page, "New chat", "Ask about");
    say(&page, "Remove the zebras");
    page.sees(".assistant", "So far");
    page.click("Stop");
    page.sees(".assistant.prose", "So far, so good");
    say(&page, "Say hello");
    page.sees(".assistant", "Fine.");
    assert!(!project.model.last("chat").prompt().contains("zebras"));

    page.type_into("#message", "Half a thought");
    begin(&page, "New chat", "Ask about");
    page.click("Remove the zebras");
    page.holds("document.querySelector('#message').value == 'Half a thought'");
    web.call("DELETE", "/conversations/1", "application/json", b"").is(204);
    for file in ["../state/state.db", "../state/state.db-wal"] {
        assert!(!String::from_utf8_lossy(&project.bytes(file)).contains("zebras"));
    }
}
