//! A process's descendants and their memory, from `/proc`. Where there is none, nothing is found.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rustix::process::Pid;

pub fn descendants(root: Pid) -> Vec<Pid> {
    let mut table = (!Path::new("/proc/thread-self/children").exists()).then(children_by_parent);
    let mut found = Vec::new();
    let mut waiting = vec![root];
    while let Some(parent) = waiting.pop() {
        let children = match &mut table {
            Some(table) => table.remove(&parent).unwrap_or_default(),
            None => listed_children(parent),
        };
        found.extend(&children);
        waiting.extend(children);
    }
    found
}

fn listed_children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|word| Pid::from_raw(word.parse().ok()?)).collect()
}

/// The slow way, for a kernel that does not list children.
fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
    let mut table: HashMap<Pid, Vec<Pid>> = HashMap::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for pid in entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)) {
        if let Some(parent) = related(pid, "PPid:") {
            table.entry(parent).or_default().push(pid);
        }
    }
    table
}

/// The process that a field of this one's status names.
pub fn related(pid: Pid, field: &str) -> Option<Pid> {
    Pid::from_raw(sum(&format!("/proc/{pid}/status"), &[field])?.try_into().ok()?)
}

/// Counts memory that no file backs, and pages that processes share only once.
pub fn use_more_than(processes: &[Pid], megabytes: u64) -> bool {
    let resident = |pid: &Pid| sum(&format!("/proc/{pid}/status"), &["RssAnon:", "RssShmem:"]);
    // Exact, but slow to read.
    let share = |pid: &Pid| sum(&format!("/proc/{pid}/smaps_rollup"), &["Pss_Anon:", "Pss_Shmem:"]);
    processes.iter().filter_map(resident).sum::<u64>() >> 10 > megabytes
        && processes.iter().filter_map(|pid| share(pid).or_else(|| resident(pid))).sum::<u64>() >> 10 > megabytes
}

pub fn installed_megabytes() -> Option<u64> {
    sum("/proc/meminfo", &["MemTotal:"]).map(|kilobytes| kilobytes >> 10)
}

fn sum(file: &str, fields: &[&str]) -> Option<u64> {
    // A process's name need not be UTF-8.
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = |field: &&str| {
        text.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    fields.iter().map(value).sum()
}
