//! One click makes one decision, and typed words make none.

use std::time::Duration;

use super::*;

#[test]
fn a_second_click_allows_nothing_else() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    let _ = ["first", "second"].map(|file| await_permission(&project, file));
    let web = visit(&page, &project, None);
    page.holds("document.querySelectorAll('.question').length == 2");
    page.eval("document.querySelectorAll('.question').forEach(card => card.open = true)");
    page.click_twice(page.place_of(".question button"), Duration::from_millis(400));
    page.sees(".decided", "Allowed");
    project.wait_for_file("second");
    assert_eq!((web.get("/questions").as_array().unwrap().len(), page.count(".decided")), (1, 1));
    assert_eq!(page.eval("document.activeElement.matches('.question form')"), true);
}

#[test]
fn a_second_click_on_stop_or_undo_does_nothing_else() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    project.model.script("code_writer", [fenced("a").into(), Reply::stall()]);
    let running = project.start_tasks(&[write_task("a.txt"), write_task("b.txt")], &[]);
    project.model.wait_for_calls("code_writer", 2);
    let web = visit(&page, &project, Some(&last_run(&project)));
    page.sees("#view header", "Stop");
    page.click_twice(page.place_of("#view header button:last-child"), Duration::from_millis(700));
    running.wait();
    page.sees("#view header", "Resume");
    assert!(project.path("a.txt").exists() && web.get(&format!("/runs/{}", last_run(&project)))["in_queue"] == false);

    page.click_twice(page.place_of(".undoing button"), Duration::from_millis(700));
    page.sees(".undoing", "Bring back");
    assert!(project.files().is_empty());
}

#[test]
fn typed_words_are_only_words() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::large();
    let ask = |question: &str| tool_call("ask_user", json!({"question": question}));
    let network = tool_call("run", json!({"command": "touch ran", "network": true}));
    project.model.script("code_writer", [ask("And now?"), ask("And then?"), network, fenced("a").into()]);
    project.run_tasks(&[write_task("a.txt")], &[]).exits(3);
    let _web = visit(&page, &project, Some(&last_run(&project)));
    page.type_into(".question input", &format!("Abort.{ENTER}"));
    page.sees(".question:not([data-decided])", "And then?");
    page.click("Let it decide");
    page.sees(".question", "Refuse, and say so");
    page.type_into(".question input", &format!("continue{ENTER}"));
    page.sees("#view header", "Not verified");
    for outcome in ["Answered: “Abort.”", "Left to the model", "Refused: “continue”"] {
        page.sees(".timeline", outcome);
    }
    assert_eq!(project.files(), ["a.txt"]);
}
