//! The order of the code map in `docs/architecture.md`.

use std::path::{Path, PathBuf};

use regex::Regex;

/// Each may use only those after it.
const ROOMS: &str = "
    main lib fuzzing
    cli web mcp
    temporal
    daemon conversation
    tutor
    engine
    agents
    profile
    gate ecosystems tools memory context notice
    model internet runners forge
    child workspace sandbox backups store net
    edit events run config question checklist packages rules syntax prose
    path scratch secrets text threads error testing
";

/// The same within `engine/`.
const ENGINE_ROOMS: &str = "
    mod start finish
    chat assembly
    batch takeover
    standalone doctor request merge discard
    pull_request succession
    task
    review plan audit improvement
    research
    tool_loop
    verify briefing
    questions
    work_area models
    reports
    record
";

/// Each source file below `folder`, with its path from there and its text.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let files = ignore::Walk::new(&top).map(|entry| entry.unwrap().into_path());
    let files = files.filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
    files.map(|file| (file.strip_prefix(&top).unwrap().to_owned(), std::fs::read_to_string(&file).unwrap())).collect()
}

fn room_of(file: &Path) -> &str {
    file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
}

/// `path_to_a_room` gives, for a file, a pattern that captures each room that it names.
fn assert_ordered(folder: &str, rooms: &str, path_to_a_room: impl Fn(&Path) -> String) {
    let rank = |room: &str| rooms.split_whitespace().position(|known| known == room);
    let mut upward = Vec::new();
    for (file, text) in sources(folder) {
        let (room, pattern) = (room_of(&file), Regex::new(&path_to_a_room(&file)).unwrap());
        assert!(rank(room).is_some(), "give {room} a place in the order");
        let used = pattern.captures_iter(&text).filter(|used| rank(&used[1]) < rank(room));
        upward.extend(used.map(|used| format!("{} uses {}", file.display(), &used[0])));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_room_uses_one_above_it() {
    assert_ordered("src", ROOMS, |_| r"\bcrate::(\w*)".to_owned());
}

#[test]
fn no_room_of_the_engine_uses_one_above_it_or_the_whole_engine() {
    let knows_engine = |file: &Path| ["mod", "start", "finish", "assembly"].contains(&room_of(file));
    assert_ordered("src/engine", ENGINE_ROOMS, |file| {
        let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
        // Those that know the engine may name it, which is no room.
        let name = if knows_engine(file) { r"([a-z_]+)::" } else { r"(\w*)" };
        format!(r"\b(?:crate::engine::|(?:super::){{{}}}){name}", depth.max(1))
    });
    let engine = Regex::new(r"\bEngine\b").unwrap();
    for (file, text) in sources("src/engine") {
        assert!(knows_engine(&file) || !engine.is_match(&text), "{} takes the whole engine", file.display());
    }
}

#[test]
fn only_the_settings_and_the_profile_ask_which_profile_it_is() {
    for (file, text) in sources("src") {
        let may_ask = ["config", "profile"].contains(&room_of(&file));
        assert!(may_ask || !text.contains("Profile::"), "{} should ask the `Strategy`", file.display());
    }
}

#[test]
fn a_refusal_has_a_name() {
    let nested = Regex::new(r"Result<\s*Result<").unwrap();
    for (file, text) in sources("src") {
        assert!(!nested.is_match(&text), "{} should use `Refusable`", file.display());
    }
}
