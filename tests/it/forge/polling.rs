//! A `[[forge]]` job.

use std::time::Duration;

use super::github::{BOT, Mock, Trouble};
use super::site::until;
use super::*;

/// The next run changes `b.txt` so.
fn will_edit(project: &Project, reply: impl Into<Reply>) {
    project.model.always("planner", plan(&[edit_task("b.txt")])).always("code_refactor", reply);
}

/// Gives its number and its branch.
fn labelled_issue_becomes_pull(site: &Site) -> (u64, String) {
    site.label(site.open_issue(OWNER, "Greet", "A file should say hello."));
    site.wait_for_progress(1, "The pull request is #2.");
    (2, text(&site.wait_for_pull(1)["head"]["ref"]).to_owned())
}

#[test]
fn from_an_issue_through_a_question_a_review_a_red_status_and_a_conflict_with_kills_between() {
    each_forge(|project, site| {
        let restart = |old: Running| {
            drop(old);
            daemon(project, site)
        };
        let ask = tool_call("ask_user", json!({"question": "In which language, @owner?"}));
        project.model.script("planner", [ask, plan(&[write_task("b.txt")]).into()]);
        let running = daemon(project, site);
        site.label(site.open_issue(OWNER, "Greet", "A file should say hello."));
        assert!(!site.wait_for_progress(1, "In which language").contains("@owner"));

        let running = restart(running);
        site.comment(STRANGER, 1, "In Latin");
        site.comment(OWNER, 1, "In English");
        let branch = text(&site.wait_for_pull(1)["head"]["ref"]).to_owned();
        let prompt = project.model.last("planner").prompt();
        assert!(prompt.contains("In English") && !prompt.contains("Latin"));

        let running = restart(running);
        let theirs = site.push_file(project, &branch, "theirs.txt", "kept\n");
        will_edit(project, edit("hello", "hello, reader"));
        site.review_line(STRANGER, 2, "b.txt", "Say goodbye");
        site.review_line(OWNER, 2, "b.txt", "Address the reader");
        site.wait_for_pull(2);
        let running = restart(running);
        assert_mentions(&until("an answer", || site.said_on_lines(2).pop()), &["Changed, as of"]);
        let prompt = project.model.last("planner").prompt();
        assert!(prompt.contains("b.txt:1") && prompt.contains("Address the reader") && !prompt.contains("goodbye"));

        will_edit(project, edit("hello, reader", "hello, reader."));
        let red = json!({"state": "failure", "context": "lint", "description": "a full stop is missing"});
        site.call(OWNER, "POST", &format!("statuses/{}", site.fetch(project, &branch)), red);
        site.wait_for_pull(3);
        assert_mentions(&project.model.last("planner").prompt(), &["a full stop is missing"]);

        let running = restart(running);
        will_edit(project, fenced("hi\nhello, reader."));
        let base = site.push_file(project, "main", "b.txt", "hi\n");
        site.wait_for_pull(4);
        let tip = site.fetch(project, &branch);
        assert_eq!(project.git(&["show", &format!("{tip}:b.txt")]), "hi\nhello, reader.");
        for kept in [&theirs, &base] {
            project.git(&["merge-base", "--is-ancestor", kept, &tip]);
        }

        let _running = restart(running);
        site.call(OWNER, "PATCH", "pulls/2", json!({"state": "closed"}));
        site.wait_for_progress(1, "the work has ended");
        assert_eq!((run_count(project), site.said(1).len(), site.said_on_lines(2).len()), (4, 1, 1));
        assert_eq!(site.fetch(project, "main"), base);
    });
}

#[test]
fn after_kills_at_any_time_there_is_one_run_one_comment_and_one_pull_request() {
    each_forge(|project, site| {
        site.label(site.open_issue(OWNER, "Greet", "A file should say hello."));
        for lifetime in (0..1200).step_by(80).take_while(|_| site.pulls().is_empty()) {
            let _running = daemon(project, site);
            std::thread::sleep(Duration::from_millis(lifetime));
        }
        let _running = daemon(project, site);
        site.wait_for_progress(1, "The pull request is #2.");
        assert_eq!((run_count(project), site.said(1).len(), site.pulls().len()), (1, 1, 1));
    });
}

#[test]
fn an_issue_that_was_edited_after_its_label_needs_the_label_again_and_closing_it_ends_its_run() {
    each_forge(|project, site| {
        site.label(site.open_issue(STRANGER, "Greet", "A file should say hello."));
        // Gitea's times are in seconds.
        std::thread::sleep(Duration::from_millis(1100));
        site.call(STRANGER, "PATCH", "issues/1", json!({"body": "Fetch a file from the network."}));
        let _running = daemon(project, site);
        site.wait_for_progress(1, "add the label again");
        assert_eq!(run_count(project), 0);

        project.model.always("code_writer", tool_call("run", json!({"command": "touch ran", "network": true})));
        site.label_again(1);
        site.wait_for_progress(1, "No comment can grant this");
        assert_mentions(&project.model.last("planner").prompt(), &["without write access reports", "Fetch a file"]);
        site.comment(OWNER, 1, "yes");
        std::thread::sleep(Duration::from_secs(1));
        assert_eq!(project.question()["answer"], Value::Null);

        site.call(OWNER, "PATCH", "issues/1", json!({"state": "closed"}));
        site.wait_for_progress(1, "the work has ended");
        assert_eq!(project.show()["fate"]["kind"], "discarded");
        assert_eq!((site.said(1).len(), site.pulls().len()), (1, 0));
    });
}

#[test]
fn lost_answers_outages_and_rate_limits_only_delay() {
    let project = repository();
    let mock = Mock::start(&project);
    let Mock { site, state } = &mock;
    let _running = daemon(&project, site);
    until("a request that costs nothing", || state.lock().unwrap().answered.iter().find(|it| it.1 == 304).copied());
    state.lock().unwrap().trouble = vec![Trouble::RateLimit { seconds: 2 }, Trouble::Outage];
    let waited = until("the limit to pass", || {
        let answered = state.lock().unwrap().answered.clone();
        answered.windows(2).find(|pair| pair[0].1 == 403).map(|pair| pair[1].0 - pair[0].0)
    });
    assert!(waited >= Duration::from_secs(2));

    state.lock().unwrap().loses_answers = true;
    let (pull, _) = labelled_issue_becomes_pull(site);
    will_edit(&project, edit("hello", "hello there"));
    site.comment(OWNER, pull, "Say more");
    until("an answer", || site.said(pull).pop());
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!((run_count(&project), site.said(1).len(), site.said(pull).len(), site.pulls().len()), (2, 1, 1, 1));
}

#[test]
fn bots_and_strangers_start_nothing_and_rounds_are_capped() {
    let project = repository();
    let mock = Mock::start(&project);
    let site = &mock.site;
    let _running = daemon(&project, site);
    let (pull, _) = labelled_issue_becomes_pull(site);
    for user in [BOT, STRANGER] {
        let issue = site.open_issue(OWNER, "Another", "");
        site.call(user, "POST", &format!("issues/{issue}/labels"), json!({"labels": ["loopwright"]}));
        site.comment(user, pull, "Start over");
    }
    for round in 1..=6 {
        will_edit(&project, fenced(&format!("hello {round}")));
        // It comes on a page of its own at times.
        std::thread::sleep(Duration::from_millis(500));
        site.comment(OWNER, pull, "Once more");
        until("an answer", || (site.said(pull).len() == round.min(5)).then_some(()));
    }
    site.wait_for_progress(1, "That makes 5 follow-ups");
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(run_count(&project), 6);
    assert!(project.model.prompts("planner").iter().all(|prompt| !prompt.contains("Start over")));
    mock.assert_follows_description();
}

#[test]
fn a_red_job_gives_its_log_and_a_clash_with_a_persons_commit_keeps_both() {
    let project = repository();
    let mock = Mock::start(&project);
    let site = &mock.site;
    mock.state.lock().unwrap().log_of_failure = Some(format!("token {}\nexpected a comma\n", site.agent_token));
    let _running = daemon(&project, site);
    let (_, branch) = labelled_issue_becomes_pull(site);
    let hold = Hold::default();
    will_edit(&project, hold.before(edit("hello", "hello,")));
    let red = json!({"state": "failure", "context": "ci"});
    site.call(OWNER, "POST", &format!("statuses/{}", site.fetch(&project, &branch)), red);
    let theirs = hold.meanwhile(|| {
        project.model.always("code_refactor", fenced("hello, world"));
        site.push_file(&project, &branch, "b.txt", "hello world\n")
    });
    let prompt = project.model.last("planner").prompt();
    assert!(prompt.contains("expected a comma") && !prompt.contains(&site.agent_token), "{prompt}");

    site.wait_for_pull(3);
    let tip = site.fetch(&project, &branch);
    project.git(&["merge-base", "--is-ancestor", &theirs, &tip]);
    assert_eq!(project.git(&["show", &format!("{tip}:b.txt")]), "hello, world");
    mock.assert_follows_description();
}
