//! Schedules mean what they mean in crontab, and each slot runs once.

use super::*;

/// The next three times, as month, day, hour, minute and second in UTC.
fn next(project: &Project, cron: &str, zone: &str, from: &str) -> String {
    project.write("agent.toml", schedule("job", cron, "").replace("UTC", zone));
    let listed = project.cli(&["schedule", "--json", "--count", "3", "--from", from]).exits(0).json();
    listed[0]["next"]
        .as_array()
        .unwrap()
        .iter()
        .map(|time| &time.as_str().unwrap()[5..19])
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn patterns_mean_what_they_do_in_crontab() {
    let project = project("");
    for (cron, times) in [
        ("15 3 * * *", "03-27T03:15:00 03-28T03:15:00 03-29T03:15:00"),
        ("0 8 * * 1-5", "03-29T08:00:00 03-30T08:00:00 03-31T08:00:00"),
        ("0 8 * * 0", "03-28T08:00:00 04-04T08:00:00 04-11T08:00:00"),
        ("0 8 * * 7", "03-28T08:00:00 04-04T08:00:00 04-11T08:00:00"),
        ("0 8 1 * MON", "03-29T08:00:00 04-01T08:00:00 04-05T08:00:00"),
        ("@daily", "03-27T00:00:00 03-28T00:00:00 03-29T00:00:00"),
        ("*/20 * * * * *", "03-26T12:00:20 03-26T12:00:40 03-26T12:01:00"),
    ] {
        assert_eq!(next(&project, cron, "UTC", "2027-03-26T12:00:00Z"), times, "{cron}");
    }
    for cron in ["61 * * * *", "0 0 30 2 *", "* * *"] {
        project.write("agent.toml", schedule("job", cron, "")).cli(&["daemon"]).exits(2).mentions(&[cron]);
    }
}

#[test]
fn a_skipped_or_repeated_local_time_comes_once() {
    let project = project("");
    for (cron, from, times) in [
        ("0 9 * * *", "2027-03-27", "03-27T08:00:00 03-28T07:00:00 03-29T07:00:00"),
        ("30 2 * * *", "2027-03-27", "03-27T01:30:00 03-28T01:00:00 03-29T00:30:00"),
        ("30 2 * * *", "2027-10-30", "10-30T00:30:00 10-31T00:30:00 11-01T01:30:00"),
    ] {
        assert_eq!(next(&project, cron, "Europe/Berlin", from), times, "{cron}");
    }
}

#[test]
fn five_missed_slots_get_one_run_or_none_and_are_recorded() {
    let project = project(&(schedule("once", "@hourly", "") + &schedule("skip", "@hourly", "missed = 'skip'")));
    stop(start(&project, &["--from", "2027-01-04T09:30:00Z"]));
    let daemon = start(&project, &["--from", "2027-01-04T14:30:00Z"]);
    daemon.wait_for_log(" ended ", 1);
    stop(daemon).mentions(&["missed 5 slots"]);
    stop(start(&project, &["--from", "2027-01-04T14:31:00Z"]));

    assert_eq!(runs(&project).iter().map(|run| &run["job"]).collect::<Vec<_>>(), ["once"]);
    let listed = project.cli(&["schedule", "--json"]).json();
    assert_eq!([&listed[0]["missed"], &listed[1]["missed"]], [5, 5]);
}

#[test]
fn a_slot_runs_once_despite_a_second_daemon_and_a_kill() {
    let project = project(&schedule("job", "@hourly", ""));
    project.model.script("code_writer", [Reply::stall(), fenced("out").into()]);
    let first = start_on_the_hour(&project);
    project.cli(&["daemon"]).exits(2).mentions(&["another daemon"]);
    project.model.wait_for_calls("code_writer", 1);
    first.signal(Signal::KILL);
    first.wait();

    start(&project, &["--from", "2027-01-04T09:59:59Z"]).wait_for_log(" ended ", 1);
    assert_eq!(statuses(&project), ["done"]);
}

#[test]
fn a_run_longer_than_its_period_is_not_overlapped() {
    let project = project(&schedule("job", "* * * * * *", ""));
    project.model.always("planner", Reply::stall());
    start(&project, &[]).wait_for_log("has not ended", 2);
    assert_eq!(runs(&project).len(), 1);
}

#[test]
fn a_clock_that_was_far_ahead_does_not_silence_a_schedule() {
    let project = project(&schedule("job", "*/2 * * * * *", ""));
    stop(start(&project, &["--from", "2090-01-01"]));
    let daemon = start(&project, &[]);
    daemon.wait_for_log("gone back", 1);
    daemon.wait_for_log(" queued ", 1);
}

#[test]
fn a_job_that_keeps_failing_backs_off_and_says_so() {
    let project = project(&schedule("job", "* * * * * *", "when = 'check-fails'"));
    start(&project, &[]).wait_for_log("skipped a slot to back off", 1);
    assert_eq!(statuses(&project)[..3], ["failed"; 3]);
    project.cli(&["schedule"]).exits(0).mentions(&["in a row"]);
}
