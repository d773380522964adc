//! Python programs that the tests meet as real peers.

use std::path::PathBuf;
use std::process::Command;

/// The `bin` folder of a virtual environment that holds `requirements`. It is made once, and kept under `target/`.
pub fn python_with(requirements: &[&str]) -> PathBuf {
    let name = requirements.join("+").replace(['=', '<', '>'], "-");
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("python-{name}"));
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("ready").exists() {
        assert!(Command::new("python3").args(["-m", "venv"]).arg(&folder).status().unwrap().success());
        let installed = Command::new(folder.join("bin/pip")).args(["install", "-q"]).args(requirements).status();
        assert!(installed.unwrap().success(), "cannot install {requirements:?}");
        std::fs::write(folder.join("ready"), "").unwrap();
    }
    folder.join("bin")
}
