//! A block that leaves something out is the whole file or a part as its author says, and never by a guess.

use crate::support::*;

const TWO: &str = "def keep():\n    return 1\n\n\ndef legacy():\n    return 2\n";
const KEEP: &str = "def keep():\n    return 3\n";

fn rules() -> String {
    (0..20).map(|number| format!(".c{number} {{ top: {number}px; }}\n")).collect()
}

/// The file afterwards, if the run ends as done. Otherwise the file must be as it was.
fn landed(project: &Project, path: &str, before: &str, words: &str, block: &str, answer: Value) -> Option<String> {
    project.write(path, before).model.always("code_writer", fenced(block)).always("clarifier", answer);
    let outcome = project.run_tasks(&[with(write_task(path), "description", words)], &ONE_ATTEMPT);
    let (text, is_done) = (project.read(path), outcome.code == Some(0));
    assert!(is_done || text == before, "{text}");
    is_done.then_some(text)
}

#[test]
fn a_definition_that_is_left_out_goes_or_stays_as_the_model_says() {
    each_profile(|project| {
        let with_answer = |answer| landed(project, "m.py", TWO, "Remove legacy, and mend keep", KEEP, answer);
        assert_eq!(with_answer(json!({"deletes": true, "names": ["legacy"]})).unwrap(), KEEP);
        assert_eq!(with_answer(json!({"deletes": false, "names": ["legacy"]})).unwrap(), TWO.replace('1', "3"));
        assert_eq!(with_answer(json!({"approved": true})), None);
    });
}

#[test]
fn a_part_may_remove_one_definition_and_keep_the_others() {
    each_profile(|project| {
        let answer = json!({"deletes": true, "names": ["legacy"]});
        let text = landed(project, "m.py", TWO, "Replace legacy", "def modern():\n    return 2", answer);
        assert_eq!(text.unwrap(), TWO.replace("legacy", "modern"));
    });
}

#[test]
fn a_small_models_word_alone_deletes_nothing() {
    let (project, answer) = (Project::new(), json!({"deletes": true, "names": ["keep", "legacy"]}));
    let text = landed(&project, "m.py", TWO, "Add a function that removes twins", "def unique():\n    pass", answer);
    assert!(text.unwrap().starts_with(TWO));
}

#[test]
fn what_stays_without_an_answer_is_named() {
    let project = Project::large();
    project.write("m.py", TWO).model.always("code_writer", fenced("def third():\n    return 3"));
    let outcome = project.run_tasks(&[write_task("m.py")], &[]).exits(0);
    assert_mentions(&outcome.events_named("warning")[0].to_string(), &["keep, legacy"]);
}

#[test]
fn one_rule_wipes_a_stylesheet_only_if_that_is_meant() {
    let (project, note) = (Project::large(), ".note { color: red; }\n");
    let with_answer = |answer: &str| landed(&project, "a.css", &rules(), "Style notes", note, json!({"task": answer}));
    assert_eq!(with_answer("adds").unwrap(), rules() + note);
    assert_eq!(with_answer("replaces").unwrap(), note);
    assert_eq!((with_answer("changes"), with_answer("")), (None, None));
}

#[test]
fn a_file_that_is_plainly_whole_costs_no_question() {
    each_profile(|project| {
        let edited = rules().replace(".c7 { top: 7px; }\n", "").replace("0px", "1em");
        assert_eq!(landed(project, "a.css", &rules(), "Restyle", &edited, json!({})).unwrap(), edited);
        assert_eq!(project.model.calls("clarifier"), 0);
    });
}

#[test]
fn conflict_markers_never_survive_a_clean_block() {
    each_profile(|project| {
        let before = format!("<<<<<<< HEAD\ndef a():\n    pass\n=======\ndef b():\n    pass\n>>>>>>> topic\n{TWO}");
        let clean = format!("def b():\n    pass\n{TWO}");
        assert_eq!(landed(project, "m.py", &before, "Remove a", &clean, json!({})).unwrap(), clean);
        assert_eq!(landed(project, "m.py", &before, "Resolve it", "def b():\n    pass", json!({"task": "adds"})), None);
    });
}

#[test]
fn a_comment_where_code_vanished_is_refused_in_any_words() {
    let body = format!("def f():\n{}", "    print(1)\n".repeat(9));
    for (path, before, block) in [
        ("a.css", rules(), ".c0 { top: 9px; }\n/* Rest wie bisher */".to_owned()),
        ("a.css", rules(), rules().replace(".c7 { top: 7px; }\n.c8 { top: 8px; }", "…")),
        ("a.py", body.clone(), "def f():\n    print(0)\n    # 其余不变".to_owned()),
        ("a.py", body, "def f():\n    # come prima\n    print(0)".to_owned()),
    ] {
        assert_eq!(landed(&Project::large(), path, &before, "Change it", &block, json!({"task": "replaces"})), None);
    }
}

#[test]
fn a_spread_and_a_comment_that_replaces_nothing_are_no_placeholders() {
    let (before, after) =
        ("f({\n  a,\n  b,\n  c,\n  d,\n});\n", "// ... the rest is unchanged\nf({\n  a,\n  b,\n  ...rest\n});\n");
    assert_eq!(
        landed(&Project::large(), "a.js", before, "Pass on", after, json!({"task": "replaces"})).unwrap(),
        after
    );
}
