//! Python: uv, Poetry and pip, with extras and dependency groups.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;
use shell_words::{join, quote};

use super::folder::Folder;
use super::{Install, Recipe};
use crate::packages::requirements;
use crate::sandbox::TOOLS;
use crate::text::pattern;
use crate::workspace::Workspace;

const VENVS: [&str; 2] = [".venv", "venv"];
/// The usual names of the extras, groups and files that hold what the tests and linters need.
const FOR_TESTS: [&str; 8] = ["test", "tests", "testing", "dev", "development", "lint", "typing", "types"];

/// Takes the package to be imported from the project's `src`, or `-`, and then the distributions that must be there.
const PROBE: &str = "import importlib.metadata as m, importlib.util as u, os, sys; [m.distribution(name) for name in sys.argv[2:]]; \
    sys.exit(sys.argv[1] != '-' and not u.find_spec(sys.argv[1]).origin.startswith(os.getcwd()))";

pub fn detect(folder: &Folder) -> Option<Recipe> {
    let project = Project { folder, manifest: folder.document("pyproject.toml") };
    let is_test = |file: &&str| pattern!(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$").is_match(file);
    let tests: Vec<&str> = folder.files().filter(is_test).collect();
    let has_manifest = folder.has_any("pyproject.toml setup.py setup.cfg") || !project.requirement_files().is_empty();
    let names_pytest = folder.has_any("pytest.ini pytest.toml .pytest.toml conftest.py")
        || ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(|name| folder.text(name).contains("pytest"));
    if !has_manifest && !(folder.is_top() && (names_pytest || !tests.is_empty())) {
        return None;
    }
    let uses_unittest = |file: &&str| !file.contains('/') && folder.text(file).contains("unittest.TestCase");
    let runner = match () {
        () if names_pytest => Some("-m pytest -q"),
        () if folder.text("manage.py").contains("django") => Some("manage.py test"),
        () if tests.is_empty() => None,
        () if tests.iter().all(uses_unittest) => Some("-m unittest"),
        () => Some("-m pytest -q"),
    };
    let python = venv(folder).map_or("python3".to_owned(), |venv| format!("{venv}/bin/python"));
    // Only the project knows whether its tests can run side by side.
    let is_parallel = names_pytest
        && pattern!(r"pytest\b.* (?:-n ?|--numprocesses[= ])\w").is_match(&folder.ci())
        && project.declares("pytest-xdist");
    Some(Recipe {
        folder: None,
        check: runner.map(|runner| format!("{python} {runner}{}", if is_parallel { " -n auto" } else { "" })),
        is_guess: !names_pytest,
        install: has_manifest
            .then(|| project.install(&python, runner.is_some_and(|it| it.contains("pytest"))))
            .flatten(),
        extensions: "py",
        programs: "venv uv poetry",
    })
}

/// Has a command use the project's own interpreter, once there is one.
pub fn with_interpreter(command: &str, workspace: &Workspace) -> String {
    let venv = venv(&Folder::new(workspace, &[], None)).filter(|_| !command.contains("cd "));
    let Some(venv) = venv else { return command.to_owned() };
    let call = pattern!(r"(?m)(^|[;&|(] *)(?:python3?|(pytest))( |$)");
    let localised = |found: &regex::Captures| {
        format!("{}{venv}/bin/python{}{}", &found[1], found.get(2).map_or("", |_| " -m pytest"), &found[3])
    };
    call.replace_all(command, localised).into_owned()
}

fn venv(folder: &Folder) -> Option<&'static str> {
    VENVS.into_iter().find(|venv| folder.has(&format!("{venv}/bin/python")))
}

struct Project<'p> {
    folder: &'p Folder<'p>,
    manifest: Value,
}

impl Project<'_> {
    /// `None` where nothing is needed.
    fn install(&self, python: &str, needs_pytest: bool) -> Option<Install> {
        let (mut needed, own) = (self.needed(), self.package_in_src());
        needed.extend(needs_pytest.then(|| "pytest".to_owned()));
        let probe = format!("{python} -c {} {} {}", quote(PROBE), own.as_deref().unwrap_or("-"), join(&needed));
        let extra_pytest = needs_pytest && !self.declares("pytest");
        let [script, update] = if self.folder.has("uv.lock") || !self.manifest["tool"]["uv"].is_null() {
            [true, false].map(|is_frozen| self.with_uv(is_frozen && self.folder.has("uv.lock"), extra_pytest))
        } else if !self.manifest["tool"]["poetry"].is_null() || self.folder.has("poetry.lock") {
            ["", "poetry lock && "].map(|lock| self.with_poetry(lock, extra_pytest))
        } else {
            [(); 2].map(|()| self.with_pip(extra_pytest))
        };
        (!needed.is_empty() || own.is_some()).then_some(Install { probe, script, update })
    }

    fn with_uv(&self, is_frozen: bool, extra_pytest: bool) -> String {
        let mut words = vec!["uv", "sync", "--inexact"];
        words.extend(is_frozen.then_some("--frozen"));
        let interpreter = self.newer_interpreter().filter(|_| !self.folder.has(".python-version"));
        words.extend(interpreter.iter().flat_map(|python| ["--python", python]));
        words.extend(for_tests(&self.manifest["dependency-groups"]).flat_map(|group| ["--group", group]));
        words
            .extend(for_tests(&self.manifest["project"]["optional-dependencies"]).flat_map(|extra| ["--extra", extra]));
        format!("{}{}{}", self.fetch("uv"), join(words), if extra_pytest { " && uv pip install pytest" } else { "" })
    }

    fn with_poetry(&self, lock: &str, extra_pytest: bool) -> String {
        let groups: String =
            for_tests(&self.manifest["tool"]["poetry"]["group"]).map(|group| format!(" --with {group}")).collect();
        let pytest = if extra_pytest { " && .venv/bin/python -m pip install pytest" } else { "" };
        format!("{}{}{lock}poetry install{groups}{pytest}", self.fetch("poetry"), self.make_venv())
    }

    fn with_pip(&self, extra_pytest: bool) -> String {
        let files = self.requirement_files();
        let mut words: Vec<String> = files.iter().flat_map(|file| ["-r".to_owned(), file.clone()]).collect();
        if files.iter().any(|file| pattern!(r"(?m)^(?:-e *)?\.(?:\[|\s*$)").is_match(&self.folder.text(file))) {
            // The file installs the project, with the extras that it wants.
        } else if !self.manifest["build-system"].is_null() || self.folder.has("setup.py") {
            let extras =
                Some(self.extras().into_iter().collect::<Vec<_>>().join(",")).filter(|extras| !extras.is_empty());
            words.extend(["-e".to_owned(), extras.map_or(".".to_owned(), |extras| format!(".[{extras}]"))]);
        } else {
            words.extend(self.own_requirements());
        }
        // Only a new pip reads groups itself.
        words.extend(self.group_requirements().into_iter().chain(extra_pytest.then(|| "pytest".to_owned())));
        format!(
            "{}{}/bin/python -I -m pip install -q {}",
            self.make_venv(),
            venv(self.folder).unwrap_or(VENVS[0]),
            join(words)
        )
    }

    fn make_venv(&self) -> String {
        let python = self.newer_interpreter().unwrap_or("python3".to_owned());
        let make = format!("{} -I -m venv .venv && echo '*' > .venv/.gitignore && ", quote(&python));
        if venv(self.folder).is_some() { String::new() } else { make }
    }

    fn fetch(&self, tool: &str) -> String {
        let fetch = format!("python3 -I -m venv {TOOLS} && {TOOLS}/bin/pip install -q {tool} && ");
        if self.folder.find_program(tool).is_some() { String::new() } else { fetch }
    }

    /// One that meets `requires-python`, where `python3` does not.
    fn newer_interpreter(&self) -> Option<String> {
        let minor_in = |text: &str| pattern!(r"(?:^|[>=~^ ])3\.([0-9]+)").captures(text)?[1].parse::<u32>().ok();
        let required =
            [&self.manifest["project"]["requires-python"], &self.manifest["tool"]["poetry"]["dependencies"]["python"]];
        let least = required.iter().find_map(|required| minor_in(required.as_str()?))?;
        let suffices = |python: &PathBuf| {
            let printed = std::process::Command::new(python).arg("-V").current_dir("/").output().ok();
            printed
                .and_then(|printed| minor_in(&String::from_utf8_lossy(&printed.stdout)))
                .is_some_and(|minor| minor >= least)
        };
        if venv(self.folder).is_some() || self.folder.find_program("python3").is_some_and(|usual| suffices(&usual)) {
            return None;
        }
        // pyenv's shims start only the version that is selected.
        let pyenv =
            std::env::var_os("PYENV_ROOT").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".pyenv")))?;
        let installed: Vec<PathBuf> =
            std::fs::read_dir(pyenv.join("versions")).into_iter().flatten().flatten().map(|it| it.path()).collect();
        let places = |name: String| {
            let of_pyenv =
                installed.iter().map(|version| version.join("bin").join(&name)).filter(|python| python.exists());
            of_pyenv.chain(self.folder.find_program(&name)).collect::<Vec<_>>()
        };
        (least..least.saturating_add(10))
            .flat_map(|minor| places(format!("python3.{minor}")))
            .find(suffices)?
            .to_str()
            .map(str::to_owned)
    }

    fn requirement_files(&self) -> Vec<String> {
        let is_usual = |stem: &str| match stem.split_once("requirements") {
            Some(("", "")) => true,
            Some(("", after)) => {
                after.strip_prefix(['-', '_', '.', '/']).is_some_and(|it| it == "base" || FOR_TESTS.contains(&it))
            }
            Some((before, "")) => before.strip_suffix(['-', '_']).is_some_and(|it| FOR_TESTS.contains(&it)),
            _ => false,
        };
        self.folder.files().filter(|file| file.strip_suffix(".txt").is_some_and(is_usual)).map(str::to_owned).collect()
    }

    /// The usual ones, and those that the project's CI installs beside one of them.
    fn extras(&self) -> BTreeSet<String> {
        let (ci, setup) = (self.folder.ci(), self.folder.text("setup.py") + &self.folder.text("setup.cfg"));
        let in_setup = pattern!(r#"(?m)(?:^|["'])(tests?|testing|dev)["']?\s*[:=]"#)
            .captures_iter(&setup)
            .map(|found| found[1].to_owned());
        let lists = pattern!(r"\.\[([\w, -]+)\]").captures_iter(&ci).map(|found| found[1].replace(' ', ""));
        let lists = lists.filter(|list| list.split(',').any(|extra| FOR_TESTS.contains(&extra)));
        let in_ci = lists.flat_map(|list| list.split(',').map(str::to_owned).collect::<Vec<_>>());
        for_tests(&self.manifest["project"]["optional-dependencies"])
            .map(str::to_owned)
            .chain(in_setup)
            .chain(in_ci)
            .collect()
    }

    fn own_requirements(&self) -> Vec<String> {
        let (project, extras) = (&self.manifest["project"], self.extras());
        let lists = std::iter::once(&project["dependencies"])
            .chain(extras.iter().map(|extra| &project["optional-dependencies"][extra]));
        lists.flat_map(strings).collect()
    }

    fn group_requirements(&self) -> Vec<String> {
        let groups = &self.manifest["dependency-groups"];
        let (mut names, mut next): (Vec<&str>, _) = (for_tests(groups).collect(), 0);
        while let Some(&name) = names.get(next) {
            let included =
                groups[name].as_array().into_iter().flatten().filter_map(|entry| entry["include-group"].as_str());
            names.extend(included.filter(|name| !names.contains(name)).collect::<Vec<_>>());
            next += 1;
        }
        names.into_iter().flat_map(|name| strings(&groups[name])).collect()
    }

    fn poetry_requirements(&self) -> Vec<String> {
        let poetry = &self.manifest["tool"]["poetry"];
        let groups = for_tests(&poetry["group"]).map(|group| &poetry["group"][group]["dependencies"]);
        let entries = [&poetry["dependencies"], &poetry["dev-dependencies"]]
            .into_iter()
            .chain(groups)
            .filter_map(Value::as_object)
            .flatten();
        entries
            .filter(|(name, version)| *name != "python" && version.is_string())
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn file_requirements(&self, file: &str) -> Vec<String> {
        requirements::lines(&self.folder.text(file)).map(str::to_owned).collect()
    }

    fn declares(&self, name: &str) -> bool {
        let of_files = self.requirement_files().into_iter().flat_map(|file| self.file_requirements(&file));
        let mut all = [self.own_requirements(), self.group_requirements(), self.poetry_requirements()]
            .concat()
            .into_iter()
            .chain(of_files);
        all.any(|line| requirements::name(&line) == name)
    }

    /// What the tests cannot do without. An environment that has these is left as it is, whatever tools it lacks.
    fn needed(&self) -> BTreeSet<String> {
        let of_tests = |table: &Value| FOR_TESTS[..3].iter().flat_map(|name| strings(&table[name])).collect::<Vec<_>>();
        let (project, groups) = (&self.manifest["project"], &self.manifest["dependency-groups"]);
        let lines = [
            strings(&project["dependencies"]).collect(),
            of_tests(&project["optional-dependencies"]),
            of_tests(groups),
            self.poetry_requirements(),
            self.file_requirements("requirements.txt"),
        ];
        // One with a marker may be meant for another system.
        let plain = lines
            .iter()
            .flatten()
            .filter(|line| !line.contains(';') && pattern!(r"^[A-Za-z0-9][\w.-]*(?:$|[ \[<>=!~@])").is_match(line));
        plain.map(|line| requirements::name(line)).collect()
    }

    /// Such a package can be imported only once it is installed, and another copy of it must not be tested instead.
    fn package_in_src(&self) -> Option<String> {
        let is_built = !self.manifest["build-system"].is_null() || self.folder.has("setup.py");
        let package = |file: &str| Some(pattern!(r"^src/(\w+)/__init__\.py$").captures(file)?[1].to_owned());
        self.folder
            .files()
            .filter(|_| is_built && !self.folder.text("pyproject.toml").contains("pythonpath"))
            .find_map(package)
    }
}

fn for_tests(table: &Value) -> impl Iterator<Item = &'static str> {
    FOR_TESTS.into_iter().filter(|name| !table[name].is_null())
}

fn strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(|entry| Some(entry.as_str()?.to_owned()))
}
