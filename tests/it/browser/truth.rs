//! The page claims only what has happened.

use super::*;

#[test]
fn every_file_is_listed_with_its_whole_diff_and_tests_are_set_apart() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    project.write("test_a.py", "assert True\n");
    let script = r"for n in 1 2 3 4 5 6; do seq -f '%090g' 4000 > $n.txt; done; : > empty; printf '\0\1' > blob; echo 'assert 1' >> test_a.py";
    project.model.always("command_executor", shell(script));
    project.run_tasks(&[command_task()], &["--check", ""]).exits(0);
    let _web = visit(&page, &project, Some(&last_run(&project)));
    page.sees(".total", "9 files, +24001 −0");
    page.sees(".file.warn", "+assert 1");
    page.sees(".file", "not text");
    page.sees(".checklist", "6.txt, blob, empty");
    page.click("6.txt");
    page.holds("document.querySelectorAll('.line.added').length == 4001");
}

#[test]
fn a_partial_undo_or_bring_back_says_so_and_can_be_completed() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    project.model.always("code_writer", fenced("run"));
    project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &["--check", "cat a.txt b.txt"]).exits(0);
    let _web = visit(&page, project.write("a.txt", "mine\n"), Some(&last_run(&project)));
    page.click("Undo");
    page.sees("#view header", "partly undone, leaving a.txt");
    page.click("Complete it");
    page.confirm();
    page.sees("#view header .pill", "Undone");
    project.write("b.txt", "mine\n");
    page.click("Bring back");
    page.sees("#view header .pill", "Partly brought back");
    page.click("Runs");
    page.sees(".run-row", "Partly brought back");
}

#[test]
fn undone_tasks_are_done_again_and_a_late_instruction_is_acted_on() {
    let Some(page) = Chromium::start() else { return };
    let (project, hold) = (Project::large(), Hold::default());
    let ask = tool_call("ask_user", json!({"question": "Which?"}));
    project.model.script("code_writer", [fenced("a").into(), ask, fenced("again").into()]);
    project.model.always("file_manager", json!({"file_path": "late.txt"}));
    project.model.always("reviewer", hold.before(json!({"approved": true})));
    project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &[]).exits(3);
    let _web = visit(&page, &project, Some(&last_run(&project)));
    page.click("Undo");
    page.sees(".checklist", "undone");
    page.click("Let it decide");
    hold.meanwhile(|| {
        page.type_into("#tell", &format!("Also write late.txt{ENTER}"));
        page.sees(".told", "Waiting");
    });
    page.sees("#view header", "Not verified");
    page.sees(".told", "Taken up");
    assert_eq!(project.files(), ["a.txt", "b.txt", "late.txt"]);
}

#[test]
fn an_answered_run_no_longer_asks_and_a_stopped_one_stays_stopped() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    let [answered, stopped] = ["first", "second"].map(|file| await_permission(&project, file));
    project.model.always("code_writer", Reply::stall());
    let _busy = project.start_tasks(&[write_task("a.txt")], &[]);
    project.model.wait_for_calls("code_writer", 1);
    let web = visit(&page, &project, Some(&answered));
    page.click("Allow");
    page.sees("#view header", "will go on");
    page.sees("#view header .pill", "Paused");
    page.click("Stop");
    page.sees("#view header", "Resume");

    web.post(&format!("/runs/{stopped}/stop"), json!({})).is(200);
    page.open(&format!("{}#/runs/{stopped}", web.link));
    page.sees("#view header", "Resume");
    web.post("/questions/2/answer", json!({"text": "yes"})).is(200);
    assert_eq!((page.count(".question"), &web.get(&format!("/runs/{stopped}"))["in_queue"]), (0, &json!(false)));
}

#[test]
fn jobs_tell_their_last_result_what_holds_them_up_and_of_broken_settings() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    let jobs = "commands.ask = ['touch']
        schedule = [{name = 'night', cron = '0 0 1 4 *', objective = 'Mend it', when = 'check-fails', check = 'test ! -e red'}]
        watch = [{name = 'docs', paths = ['docs/**'], objective = 'Follow'}]
        inbox = [{name = 'post', folder = '../elsewhere'}]";
    project
        .write("agent.toml", jobs)
        .model
        .always("planner", plan(&[command_task()]))
        .always("command_executor", shell("touch a"));
    let _web = visit(&page, &project, None);
    page.click("Schedules");
    for words in ["only if the check fails", "docs/**", "elsewhere", project.workspace().to_str().unwrap()] {
        page.sees(".job", words);
    }
    page.holds("/20\\d\\d/.test(document.querySelector('.job time').innerText)");
    page.click("Run night now");
    page.sees("#view header", "Nothing to do");
    page.click("Schedules");
    page.sees(".job .pill.good", "Nothing to do");

    project.write("red", "");
    page.click("Run night now");
    page.sees(".question", "touch a");
    page.click("Schedules");
    page.sees(".job", "Held up");
    assert_eq!(page.count(".job ol"), 0);
    project.write("agent.toml", "[[schedule");
    page.sees(".notice.bad", "agent.toml");
}
