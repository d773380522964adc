//! What can be done can be found, and nothing that was typed is lost.

use super::*;

#[test]
fn one_narrow_screen_tells_what_waits_what_is_ready_and_what_failed() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    project.init_own_repository().isolated_run("b.txt", "b", &[]);
    project.run_tasks(&[with(write_task("d.txt"), "check", "false")], &ONE_ATTEMPT).exits(1);
    let _ = ["first", "second", "third"].map(|file| await_permission(&project, file));
    page.resize(390, 844);
    let _web = visit(&page, &project, None);
    for words in ["3 waiting", "1 ready", "1 failed"] {
        page.sees("#view header", words);
    }
    page.sees(".question summary", "Make third");
    page.sees(".question summary", "project");
    assert!(page.place_of(".run-row").1 < 600.0);
    page.holds("document.documentElement.scrollWidth <= innerWidth");

    page.click("Runs");
    page.eval("Object.defineProperty(document, 'hidden', {value: true}) && null");
    await_permission(&project, "fourth");
    page.holds("document.title.startsWith('(4)') && !document.querySelector('.question')");
}

#[test]
fn a_run_offers_what_fits_it_and_shows_its_whole_failure_or_its_report() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    let isolated = project.write("tax.py", "RATE = 7\n").init_own_repository().isolated_run("b.txt", "b", &[]);
    project.model.always("planner", plan(&[write_task("b.txt")]));
    project.run_tasks(&[write_task("b.txt")], &["--check", "seq 30; echo the cause; test ! -e b.txt"]).exits(1);
    let (failed, paused) = (last_run(&project), await_permission(&project, "a"));
    let cited = "# Tax\n\nIt is **seven** [tax.py:1].";
    project.model.always("researcher", cited).always("note_taker", cited).always("editor", cited);
    project.run("What is the rate in tax.py?", &["--research"]).exits(0);
    let web = visit(&page, &project, Some(&last_run(&project)));
    page.sees(".file .prose strong", "seven");

    let go_to = |run: &str| page.open(&format!("{}#/runs/{run}", web.link));
    go_to(&failed);
    page.sees(".cause", "the cause");
    page.holds("(it => it.scrollHeight <= it.clientHeight)(document.querySelector('.cause'))");
    page.click("Bring back");
    project.wait_for_file("b.txt");
    go_to(&isolated);
    page.sees("#view header", "Merge");
    assert_eq!(page.count(".undoing button"), 0);
    go_to(&paused);
    page.type_into("#tell", &format!("Be brief{ENTER}"));
    page.sees(".told", "Waiting");
}

#[test]
fn many_windows_a_cut_link_and_a_missing_run_do_no_harm() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    let run = await_permission(&project, "a");
    let web = Web::start(&project, &[]);
    let requests = |route: &str| {
        format!("performance.getEntriesByType('resource').filter(it => it.name.includes({route:?})).length")
    };
    page.open(web.link.split('?').next().unwrap());
    page.sees("main", "needs its token");
    page.eval("(window.command = document.querySelector('main code')) && null");
    page.holds(&format!("{} > 3", requests("/version")));
    assert_eq!(page.eval("command.isConnected"), true);

    for _ in 0..7 {
        page.open_window(&format!("{}#/runs/{run}", web.link));
        page.sees(".timeline", "Asked");
    }
    page.open(&format!("{}#/runs/gone", &web.link[..web.link.len() - 5]));
    page.sees("main", "no run");
    page.holds(&format!("{} > 8", requests("/version")));
    assert!(page.eval(&requests("/runs/gone")).as_u64().unwrap() <= 2);
    assert_eq!(page.eval("document.body.innerText.includes('--all')"), false);
}

#[test]
fn drafts_and_places_outlast_a_visit_elsewhere() {
    let Some(page) = Chromium::start() else { return };
    let project = Project::new();
    await_permission(&project, "a");
    let copies = "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 70)
        INSERT INTO runs (id, workspace, status, unsettled, summary, record)
        SELECT 'copy-' || n, workspace, 'done', 0, json_set(summary, '$.status', 'done'), record FROM counter, runs";
    rusqlite::Connection::open(project.beside("state/state.db")).unwrap().execute(copies, []).unwrap();
    let web = visit(&page, &project, None);
    page.type_into("#objective", "Half a thought");
    page.click("Runs");
    page.click("Show older runs");
    page.holds("document.querySelectorAll('.run-row').length == 71");
    page.eval("scrollTo(0, 3000)");
    page.holds("Object.values(sessionStorage).includes('3000')");
    page.eval("location.hash = '#/'");
    page.holds("document.querySelector('#objective')?.value == 'Half a thought'");
    page.eval("history.back()");
    page.holds("scrollY == 3000 && document.querySelectorAll('.run-row').length == 71");

    drop(web);
    page.holds("document.querySelector('#offline').getBoundingClientRect().bottom > 0");
}
