//! A package with a range of versions, such as `django >=4, <5`.

use std::cmp::Ordering;

use crate::text::pattern;

pub struct VersionRange {
    package: String,
    /// Each with the orderings of a version against it that are allowed.
    bounds: Vec<(Vec<u64>, &'static [Ordering])>,
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|part| part.parse().ok()).collect()
}

impl VersionRange {
    pub fn parse(text: &str) -> Option<Self> {
        let (_, [package, bounds]) = pattern!(r"^\s*([\w@/.-]+?)\s*([<>=].*|\s[0-9].*)$").captures(text)?.extract();
        let bound = |text: &str| {
            let (_, [sign, version]) = pattern!(r"^\s*([<>=]=?|)\s*([0-9.]+)\s*$").captures(text)?.extract();
            let allowed: &[Ordering] = match sign {
                "<" => &[Ordering::Less],
                "<=" => &[Ordering::Less, Ordering::Equal],
                ">" => &[Ordering::Greater],
                ">=" => &[Ordering::Greater, Ordering::Equal],
                _ => &[Ordering::Equal],
            };
            Some((numbers(version)?, allowed))
        };
        Some(Self { package: package.to_owned(), bounds: bounds.split(',').map(bound).collect::<Option<_>>()? })
    }

    /// By the first version that `manifests` give the package. A bound compares only as many parts as it has.
    pub fn is_met_in(&self, manifests: &str) -> bool {
        let name = regex::escape(&self.package);
        let source = format!(
            r#"(?im)(?:^|[\s"']){name}(?:\[[^\]]*\])?["']?[\s:=~^<>{{"'v]+(?:version["'\s:=~^]+)?([0-9]+(?:\.[0-9]+)*)"#
        );
        let found = regex::Regex::new(&source).ok().and_then(|finder| numbers(&finder.captures(manifests)?[1]));
        found.is_some_and(|version| {
            self.bounds.iter().all(|(bound, allowed)| {
                allowed.contains(&version.iter().chain(std::iter::repeat(&0)).take(bound.len()).cmp(bound))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::VersionRange;

    #[test]
    fn the_usual_manifests_are_read() {
        let range = VersionRange::parse("web >=4.1, <5").unwrap();
        for manifest in
            ["web==V", "name = \"web\"\nversion = \"V\"", "{\"web\": \"^V\"}", "web = { version = \"V\" }", "\tweb vV"]
        {
            let met = ["4.0.9", "4.1", "4.12.3", "5.0"].map(|version| range.is_met_in(&manifest.replace('V', version)));
            assert_eq!(met, [false, true, true, false], "{manifest}");
        }
        assert!(!range.is_met_in("cobweb==4.2"));
    }
}
