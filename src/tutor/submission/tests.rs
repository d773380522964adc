use std::io::Write;

use proptest::prelude::*;
use zip::write::SimpleFileOptions;

use super::*;

fn zip_with(fill: impl FnOnce(&mut zip::ZipWriter<Cursor<Vec<u8>>>)) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    fill(&mut writer);
    writer.finish().unwrap().into_inner()
}

fn zip_of(names: &[&str]) -> Vec<u8> {
    zip_with(|writer| {
        for name in names {
            writer.start_file(name, SimpleFileOptions::default()).unwrap();
            writer.write_all(b"print(1)\n").unwrap();
        }
    })
}

fn names(submission: Result<Submission>) -> Vec<String> {
    submission.unwrap().files.keys().map(RelPath::to_string).collect()
}

fn reason(zip: &[u8]) -> String {
    Submission::from_zip(zip).unwrap_err().message
}

/// Renames an entry byte by byte, which leaves the flag for UTF-8 unset.
fn with_raw_name(name: &[u8]) -> Vec<u8> {
    let stand_in = "Q".repeat(name.len());
    let zip = zip_of(&[&stand_in]);
    regex::bytes::Regex::new(&stand_in).unwrap().replace_all(&zip, name).into_owned()
}

#[test]
fn zips_as_people_make_them_give_the_same_files() {
    let forms: [&[&str]; 5] = [
        &["main.py", "lib/é.py"],
        &["./", "./main.py", "./lib/é.py"],
        &["work/", "work/main.py", "work/lib/e\u{301}.py", "work/.DS_Store", "work/Icon\r", "__MACOSX/work/._main.py"],
        &["work\\", "work\\main.py", "work\\lib\\", "work\\lib\\é.py", "work\\Thumbs.db"],
        &["Übung 1/work/main.py", "Übung 1/work/lib/é.py", "Übung 1/.git/HEAD", "Übung 1/work/__pycache__/main.pyc"],
    ];
    for form in forms {
        assert_eq!(names(Submission::from_zip(&zip_of(form))), ["lib/é.py", "main.py"], "{form:?}");
    }
}

#[test]
fn names_without_the_utf8_flag_are_read_as_utf8_or_else_as_dos_text() {
    assert_eq!(names(Submission::from_zip(&with_raw_name("größe.py".as_bytes()))), ["größe.py"]);
    assert_eq!(names(Submission::from_zip(&with_raw_name(b"gr\x94\xe1e.py"))), ["größe.py"]);
}

#[test]
fn entries_that_leave_the_folder_are_refused() {
    for name in ["../a.py", "work/../../a.py", "..\\a.py", "/tmp/a.py", "C:\\a.py", "__MACOSX/../../a.py"] {
        assert!(reason(&zip_of(&["main.py", name])).contains("leaves the folder"), "{name}");
    }
}

#[test]
fn links_clashes_and_what_is_no_zip_are_refused() {
    let linked = zip_with(|writer| writer.add_symlink("main.py", "other.py", SimpleFileOptions::default()).unwrap());
    assert!(reason(&linked).contains("main.py is a link"));
    assert!(reason(&zip_of(&["a", "a/b.py"])).contains("clashes"));
    assert!(reason(&zip_of(&["a/b.py", "a\\b.py"])).contains("clashes"));
    assert!(reason(&zip_of(&["__MACOSX/._a"])).contains("no files"));
    assert!(reason(b"print(1)").contains("cannot be read"));
}

#[test]
fn the_limits_hold_from_just_above() {
    let of_size = |size| {
        zip_with(|writer| {
            writer.start_file("big.txt", SimpleFileOptions::default()).unwrap();
            writer.write_all(&vec![0; size]).unwrap();
        })
    };
    assert!(Submission::from_zip(&of_size(Submission::MAX_BYTES)).is_ok());
    assert!(reason(&of_size(Submission::MAX_BYTES + 1)).contains("past 20 MiB"));
    let many = (0..=MAX_FILES).map(|number| (number.to_string(), Vec::new())).collect();
    assert!(Submission::from_files(many).unwrap_err().message.contains("more than 1000 files"));
}

#[test]
fn a_folder_may_hold_a_virtual_environment_but_no_other_link() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.py"), "").unwrap();
    std::fs::create_dir(folder.path().join(".venv")).unwrap();
    std::os::unix::fs::symlink("../main.py", folder.path().join(".venv/python")).unwrap();
    assert_eq!(names(Submission::from_path(folder.path())), ["main.py"]);
    std::os::unix::fs::symlink("main.py", folder.path().join("other.py")).unwrap();
    assert!(Submission::from_path(folder.path()).unwrap_err().message.contains("other.py is a link"));
}

proptest! {
    #![proptest_config(crate::testing::seeded_cases())]

    #[test]
    fn a_damaged_zip_is_refused_or_stays_inside(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
        let mut zip = zip_of(&["w/main.py", "w/lib/util.py"]);
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut zip) = byte);
        for path in Submission::from_zip(&zip).iter().flat_map(|submission| submission.files.keys()) {
            prop_assert!(!path.as_str().split('/').any(|part| matches!(part, "" | "..")), "{path}");
        }
    }
}
