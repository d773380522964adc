//! Cuts a model's Python into the parts that are run. Pure.

use crate::agents::tutor_text::dedent;
use crate::syntax::{Item, ItemKind, Language};
use crate::text::mentions;

fn items(code: &str) -> Vec<(Item, String)> {
    let lines: Vec<&str> = code.lines().collect();
    let with_text = |item: Item| {
        let text = lines.get(item.code_line..item.lines.end.min(lines.len())).unwrap_or_default().join("\n") + "\n";
        (item, text)
    };
    Language::Python.items(code).into_iter().map(with_text).collect()
}

/// Without the statements that try the code out, and the variables that only they need.
pub fn definitions(code: &str, functions: &[&str]) -> String {
    let is_kept = |(item, text): &(Item, String)| match item.kind {
        ItemKind::Statement | ItemKind::Comment => false,
        ItemKind::Variable => !functions.iter().any(|name| text.contains(&format!("{name}("))),
        _ => true,
    };
    items(code).into_iter().filter(is_kept).map(|(_, text)| text).collect()
}

pub fn last_function(code: &str) -> Option<String> {
    Language::Python.items(code).into_iter().rfind(|item| item.kind == ItemKind::Function).map(|item| item.name)
}

/// Each assert as a program of its own, so that a bad one can be dropped alone.
pub fn single_tests(code: &str, functions: &[&str]) -> Vec<String> {
    split(code, functions, String::new(), true)
}

fn split(code: &str, functions: &[&str], mut setup: String, is_top: bool) -> Vec<String> {
    let mut tests = Vec::new();
    for (item, text) in items(code) {
        let names_solution = mentions(&text, "solution") || functions.iter().any(|name| mentions(&text, name));
        match item.kind {
            // The harness supplies these functions, whatever the model takes their module to be.
            _ if functions.contains(&item.name.as_str()) => {}
            ItemKind::Import if names_solution || mentions(&text, "pytest") => {}
            ItemKind::Function if is_top && item.name.starts_with("test") => {
                let body = text.split_once(":\n").map_or("", |(_, body)| body);
                tests.extend(split(&dedent(body), functions, setup.clone(), false));
            }
            ItemKind::Statement if mentions(&text, "assert") => tests.push(format!("{setup}{text}")),
            ItemKind::Statement if ["print(", "test", "if __name__"].iter().any(|start| text.starts_with(start)) => {}
            ItemKind::Comment => {}
            _ => setup.push_str(&text),
        }
    }
    tests
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_assert_gets_the_setup_before_it_and_never_a_solution() {
        let code = "import math\nfrom yours import f\ndef f(x):\n    return 1\nassert f(1) == 1\nprint(f(2))\n\
                    def test_more():\n    two = 2\n    assert f(two) == 2\ntest_more()\nassert f(3) == 3\n";
        let expected = ["assert f(1) == 1\n", "two = 2\nassert f(two) == 2\n", "assert f(3) == 3\n"];
        assert_eq!(single_tests(code, &["f"]), expected.map(|test| format!("import math\n{test}")));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn whatever_the_code_every_test_asserts(code in "(assert |def test_a\\(\\):|f\\(界\\)|[ \n:=(#\"]|    ){0,20}") {
            prop_assert!(single_tests(&code, &["f"]).iter().all(|test| test.contains("assert")));
        }
    }
}
