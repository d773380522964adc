//! Ordinary work succeeds inside the sandbox.

use super::*;

#[test]
fn make_and_a_virtual_environment_work() {
    let test = "import multiprocessing\nwith multiprocessing.Manager() as manager:\n    print(manager.list([42]))\n";
    each_confinement(|project| {
        project.write("work.py", test).write("Makefile", "out:\n\t.venv/bin/python work.py > out\n");
        run(project, "command -p python3 -m venv --without-pip .venv && make -j2", &[]).exits(0);
        assert_eq!(project.read("out"), "[42]\n");
    });
}

#[test]
fn cargo_runs_a_test_that_talks_to_its_own_server() {
    let test = r#"#[test] fn connects() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
    }"#;
    for backend in ["sandbox.backend=bubblewrap", "sandbox.backend=landlock"] {
        let project = Project::new();
        project
            .write("own/Cargo.toml", "[package]\nname = \"own\"\nedition = \"2021\"\n")
            .write("own/src/lib.rs", test);
        run(&project, "cd own && cargo test --lib > ../out", &[backend]).exits(0);
        assert_mentions(&project.read("out"), &["1 passed"]);
    }
}
