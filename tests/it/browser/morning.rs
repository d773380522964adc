//! A night's branch is read, corrected, and merged or discarded.

use super::*;

#[test]
fn comments_become_a_follow_up_run_which_is_merged() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::large();
    let run = project.init_own_repository().isolated_run("b.txt", "first\nsecnod", &["--check", "test -f b.txt"]);
    project.model.always("planner", plan(&[edit_task("b.txt")])).always("code_refactor", edit("secnod", "second"));
    let web = visit(&page, &project, Some(&run));
    page.click("Comment on line 2");
    page.type_into(".comment textarea", &format!("A typo {MARKUP}"));
    page.open(&format!("{}#/runs/{run}", web.link));
    page.click("with 1 comment");
    page.sees("#view header", "The run before");
    page.sees(".line.added", "+second");
    page.sees(".line.added", "+first");
    assert_mentions(&project.model.last("planner").prompt(), &["b.txt:2", "+secnod", "A typo"]);
    page.click("Squash");
    page.sees("#view header .pill", "Merged");
    assert_eq!((project.git(&["show", "HEAD:b.txt"]).as_str(), page.count("main img")), ("first\nsecond", 0));
}

#[test]
fn a_conflict_offers_a_run_and_that_can_be_discarded() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::large();
    let run = project.init_own_repository().isolated_run("b.txt", "theirs", &[]);
    project.commit_file("b.txt", "ours\n").model.always("code_refactor", fenced("ours\ntheirs"));
    let _web = visit(&page, &project, Some(&run));
    page.click("Merge");
    page.sees(".notice.bad", "conflicts with main in b.txt");
    page.click("Start a run that mends this");
    page.sees("#view header", "The run before");
    page.sees("#view header", "Not verified");
    page.click("Discard");
    page.confirm();
    page.sees("#view header .pill", "Discarded");
    page.sees(".line", "theirs");
    page.click("Today");
    page.sees("#view header", "1 ready");
}
