//! Reads the names of the failing tests from the output of the usual runners.

use std::collections::BTreeSet;

use regex::Regex;

use crate::text::pattern;

/// What one runner's part of the output names, and how many failures its summaries count.
struct Failures {
    names: Vec<String>,
    counted: usize,
}

/// `None` unless tests failed and the names account for everything that went wrong.
pub fn failed_tests(output: &str) -> Option<BTreeSet<String>> {
    let output = console::strip_ansi_codes(output).replace("\r\n", "\n");
    let mut all = BTreeSet::new();
    for runner in [pytest, unittest, cargo, go, jest, node] {
        let Failures { mut names, counted } = runner(&output)?;
        if names.len() != counted {
            return None;
        }
        // A second failure under one name is another failure.
        names.sort();
        for same in names.chunk_by(PartialEq::eq) {
            let numbered = |(earlier, name): (usize, &String)| match earlier {
                0 => name.clone(),
                _ => format!("{name} ({})", earlier + 1),
            };
            all.extend(same.iter().enumerate().map(numbered));
        }
    }
    (!all.is_empty()).then_some(all)
}

fn captured(pattern: &Regex, text: &str) -> Vec<String> {
    pattern.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn sum(number: &Regex, text: &str) -> usize {
    captured(number, text).iter().map(|digits| digits.parse().unwrap_or(usize::MAX)).fold(0, usize::saturating_add)
}

fn pytest(output: &str) -> Option<Failures> {
    let summaries = captured(pattern!(r"(?m)^=* ?((?:[0-9]+ [a-z ]+(?:, )?)+) in [0-9.]+s"), output).join("\n");
    let was_cut_short = pattern!(r"(?m)^(?:!{3,} .* !{3,}$|INTERNALERROR>|Fatal Python error)").is_match(output);
    (!was_cut_short).then(|| Failures {
        names: captured(pattern!(r"(?m)^(?:FAILED|ERROR) (\S+::[^\s\[]+(?:\[.*?\])?)(?: - .*)?$"), output),
        counted: sum(pattern!(r"([0-9]+) (?:failed|error)"), &summaries),
    })
}

fn unittest(output: &str) -> Option<Failures> {
    let names = captured(pattern!(r"(?m)^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (.+)$"), output);
    let summaries = captured(pattern!(r"(?m)^FAILED (\(.*\))$"), output).join("\n");
    let never_ran = |name: &String| pattern!(r"unittest\.loader\.|^setUp(?:Class|Module) ").is_match(name);
    let counted = sum(pattern!(r"(?:\(|, )(?:failures|errors|unexpected successes)=([0-9]+)"), &summaries);
    (!names.iter().any(never_ran)).then_some(Failures { names, counted })
}

fn cargo(output: &str) -> Option<Failures> {
    let started = pattern!(r"(?m)^running [0-9]+ tests?$").find_iter(output).count();
    let summary = pattern!(r"(?m)^test result: .* ([0-9]+) failed;");
    let broke =
        pattern!(r"(?m)^error: could not compile|^\s*process didn't exit successfully.*signal").is_match(output);
    let lists = captured(pattern!(r"(?m)^failures:\n((?:    .+\n)+)\ntest result: "), output).concat();
    // A documentation test is named after its line, which edits shift.
    let names = captured(pattern!(r"(?m)^    (.+?)(?: \(line [0-9]+\).*)?$"), &lists);
    (!broke && started <= summary.find_iter(output).count()).then(|| Failures { names, counted: sum(summary, output) })
}

/// Go prints no count, so each failing package must name a test.
fn go(output: &str) -> Option<Failures> {
    if pattern!(r"(?m)^(?:panic: |fatal error: |FAIL\t.*\[\w+ failed\]|exit status [2-9]|signal: )").is_match(output) {
        return None;
    }
    let (mut names, mut pending) = (Vec::new(), Vec::new());
    for found in pattern!(r"(?m)^(?: *--- (FAIL): |FAIL(\t))(\S+)").captures_iter(output) {
        match found.extract().1 {
            ["FAIL", test] => pending.push(test),
            _ if pending.is_empty() => return None,
            [_, package] => names.extend(pending.drain(..).map(|test| format!("{package} {test}"))),
        }
    }
    pending.is_empty().then_some(Failures { counted: names.len(), names })
}

/// Also vitest.
fn jest(output: &str) -> Option<Failures> {
    if pattern!(r"● Test suite failed to run|⎯ (?:Failed Suites|Unhandled|Startup Error)").is_match(output) {
        return None;
    }
    let counted = sum(pattern!(r"(?m)^\s*Tests:? +([0-9]+) failed"), output);
    let mut names = captured(pattern!(r"(?m)^ FAIL  (.+ > .+)$"), output);
    let (mut file, first_telling) = ("", output.split("Summary of all failing tests").next().unwrap_or_default());
    for found in pattern!(r"(?m)^(?:(FAIL|PASS) (.+?)(?: \([0-9.]+ m?s\))?|  (●) (.+))$").captures_iter(first_telling)
    {
        match found.extract().1 {
            ["●", "Console"] => {}
            ["●", test] => names.push(format!("{file} › {test}")),
            [_, name] => file = name,
        }
    }
    // A test is listed once for each of its errors.
    names.dedup();
    Some(Failures { names, counted })
}

fn node(output: &str) -> Option<Failures> {
    // A file that crashes is reported as one failing test.
    let crashed = pattern!(r"(?m)^\s+(?:exitCode: |'test failed'$|failureType: 'hookFailed')|^[#ℹ] cancelled [1-9]");
    let counted = sum(pattern!(r"(?m)^[#ℹ] fail ([0-9]+)$"), output);
    let tap = pattern!(r"(?m)^ *not ok [0-9]+ - (.+)\n *---\n *duration_ms: .*\n( *type: 'suite')?");
    let tests = tap.captures_iter(output).filter(|found| found.get(2).is_none() && !found[1].contains(" # TODO"));
    let mut names: Vec<String> = tests.map(|found| found[1].to_owned()).collect();
    if let Some((_, list)) = output.split_once("✖ failing tests:") {
        names.extend(captured(pattern!(r"(?m)^✖ (.+) \([0-9.]+ms\)$"), list));
    }
    let is_node = pattern!(r"(?m)^[#ℹ] fail [0-9]").is_match(output);
    (!(is_node && crashed.is_match(output))).then_some(Failures { names, counted })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTEST: &str = "FAILED t.py::a[x - y] - assert 1\nERROR t.py::T::b\n1 failed, 2 passed, 1 error in 0.03s\n";
    const CARGO: &str = "running 2 tests\n\nfailures:\n    m::a\n    src/lib.rs - f (line 3)\n\n\
        test result: FAILED. 0 passed; 2 failed; 0 ignored\n";
    const GO: &str = "--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\nFAIL\nFAIL\tm/p\t0.1s\n";
    const JEST: &str = "FAIL ./a.test.js (5.1 s)\n  ● Console\n  ● s › a\n\nTests:       1 failed, 1 total\n";
    const NODE: &str = "    not ok 1 - a\n      ---\n      duration_ms: 1\n      ...\n\
        not ok 1 - s\n  ---\n  duration_ms: 2\n  type: 'suite'\n# fail 1\n";

    fn unittest_output(name: &str) -> String {
        format!("{}\nERROR: {name}\nRan 2 tests in 0.0s\n\nFAILED (errors=1, expected failures=1)\n", "=".repeat(70))
    }

    #[test]
    fn failing_tests_are_named() {
        let cases: &[(&str, &[&str])] = &[
            (PYTEST, &["t.py::T::b", "t.py::a[x - y]"]),
            (&unittest_output("test_a (t.T.test_a)"), &["test_a (t.T.test_a)"]),
            (CARGO, &["m::a", "src/lib.rs - f"]),
            (GO, &["m/p TestA", "m/p TestA/x"]),
            (JEST, &["./a.test.js › s › a"]),
            (" FAIL  a.test.ts > s > a\n      Tests  1 failed | 1 passed (2)\n", &["a.test.ts > s > a"]),
            (NODE, &["a"]),
            ("ℹ fail 2\n✖ failing tests:\n\n✖ a (1.2ms)\n✖ a (3ms)\n", &["a", "a (2)"]),
        ];
        for (output, expected) in cases {
            assert_eq!(Vec::from_iter(failed_tests(output).unwrap_or_default()), *expected, "{output}");
        }
    }

    #[test]
    fn anything_unaccounted_for_gives_no_set() {
        let outputs = [
            "Segmentation fault\n".to_owned(),
            "3 passed in 0.01s\n".to_owned(),
            "ERROR t.py - ImportError\n1 error in 0.03s\n".to_owned(),
            PYTEST.replace("1 failed", "2 failed"),
            format!("!!!!! stopping after 1 failures !!!!!\n{PYTEST}"),
            unittest_output("t (unittest.loader._FailedTest.t)"),
            format!("{CARGO}running 1 test\n"),
            format!("{PYTEST}error: could not compile `x`\n"),
            format!("{GO}FAIL\tm/q [build failed]\n"),
            format!("{GO}FAIL\tm/q\t0.1s\n"),
            format!("{JEST}  ● Test suite failed to run\n"),
            NODE.replace("      ...", "      exitCode: 1"),
        ];
        for output in outputs {
            assert_eq!(failed_tests(&output), None, "{output}");
        }
    }

    #[test]
    fn output_cut_anywhere_never_gives_a_smaller_set() {
        for output in [PYTEST, CARGO, JEST, NODE] {
            for (at, _) in output.char_indices() {
                for part in [&output[..at], &output[at..]] {
                    let (found, whole) = (failed_tests(part), failed_tests(output).unwrap());
                    assert!(found.is_none_or(|found| found.len() == whole.len()), "{part}");
                }
            }
        }
    }
}
