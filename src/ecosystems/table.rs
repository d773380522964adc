//! The ecosystems whose commands follow from a file or two.

use super::folder::Folder;
use super::{Detector, Install, Recipe};
use crate::text::pattern;

pub const DETECTORS: &[Detector] = &[cargo, go, maven, gradle, dotnet, rspec, cmake];

fn recipe(
    extensions: &'static str,
    programs: &'static str,
    check: String,
    install: Option<[String; 2]>,
) -> Option<Recipe> {
    let install = install.map(|[probe, script]| Install { probe, update: script.clone(), script });
    Some(Recipe { folder: None, check: Some(check), is_guess: false, install, extensions, programs })
}

fn cargo(folder: &Folder) -> Option<Recipe> {
    let manifest = folder.has("Cargo.toml").then(|| folder.text("Cargo.toml"))?;
    let option = |sign: &str, option| if manifest.contains(sign) { option } else { "" };
    let members = option("[workspace", " --workspace");
    // The compiler that is installed says best whether it is new enough.
    let check = format!("cargo test{members} --no-fail-fast{}", option("rust-version", " --ignore-rust-version"));
    let has_dependencies = manifest.contains("dependencies") || !members.is_empty();
    recipe(
        "rs",
        "cargo",
        check,
        has_dependencies.then(|| [format!("cargo tree --offline{members}"), "cargo fetch".into()]),
    )
}

fn go(folder: &Folder) -> Option<Recipe> {
    let downloads = folder.text("go.mod").contains("require") && !folder.has("vendor");
    let install = downloads.then(|| ["GOPROXY=off go mod download".into(), "go mod download".into()]);
    recipe("go", "go", "go test ./...".into(), install).filter(|_| folder.has("go.mod"))
}

fn maven(folder: &Folder) -> Option<Recipe> {
    let mvn = if folder.has("mvnw") { "./mvnw -B" } else { "mvn -B" };
    // Maven fetches the provider for a test framework only when it runs a test.
    let install = [format!("{mvn} -o -q test-compile"), format!("{mvn} -q test -Dmaven.test.failure.ignore")];
    recipe("java kt scala", "mvn mvnw", format!("{mvn} -o -fae test"), Some(install)).filter(|_| folder.has("pom.xml"))
}

fn gradle(folder: &Folder) -> Option<Recipe> {
    let gradle = if folder.has("gradlew") { "./gradlew --no-daemon" } else { "gradle --no-daemon" };
    // Only the test task resolves what the tests need at run time.
    let install = [
        format!("{gradle} --offline testClasses"),
        format!("{gradle} testClasses && ({gradle} test --continue || true)"),
    ];
    recipe("java kt groovy", "gradle gradlew", format!("{gradle} --offline test --continue"), Some(install)).filter(
        |_| {
            folder.has_any("build.gradle build.gradle.kts settings.gradle settings.gradle.kts")
                && !folder.has("pom.xml")
        },
    )
}

fn dotnet(folder: &Folder) -> Option<Recipe> {
    let is_project =
        |file: &str| !file.contains('/') && [".sln", ".slnx", ".csproj", ".fsproj"].iter().any(|it| file.ends_with(it));
    let install = ["dotnet build --no-restore".into(), "dotnet restore".into()];
    recipe("cs fs", "dotnet", "dotnet test --no-restore".into(), Some(install))
        .filter(|_| folder.files().any(is_project))
}

fn rspec(folder: &Folder) -> Option<Recipe> {
    folder.files().find(|file| file.starts_with("spec/") && file.ends_with("_spec.rb"))?;
    match folder.has("Gemfile") {
        true => {
            recipe("rb", "bundle", "bundle exec rspec".into(), Some(["bundle check".into(), "bundle install".into()]))
        }
        false => recipe("rb", "", "rspec".into(), None),
    }
}

fn cmake(folder: &Folder) -> Option<Recipe> {
    let build = r#""$TMPDIR/build""#;
    let check =
        format!("cmake -S . -B {build} && cmake --build {build} && ctest --test-dir {build} --output-on-failure");
    let has_tests = pattern!(r"(?i-u)enable_testing|include\s*\(\s*CTest").is_match(&folder.text("CMakeLists.txt"));
    recipe("c cc cpp cxx", "", check, None).filter(|_| has_tests && folder.is_top())
}

/// It usually calls one of the others, so it counts only where none of them declares a check.
pub fn make(folder: &Folder) -> Option<Recipe> {
    let text = ["GNUmakefile", "makefile", "Makefile"].map(|name| folder.text(name)).concat();
    recipe("", "", format!("make {}", &pattern!(r"(?m)^(test|check) *:").captures(&text)?[1]), None)
}
