//! Moves a workspace and its state folder between a test and a fixture.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rusqlite::Connection;

/// Where a fixture believes that its `project` and `state` are.
pub const NEUTRAL: &str = "/fixture";

/// Locks, the page's address, logs and caches, which the program makes anew.
const PASSED_OVER: [&str; 10] =
    [".lock", "-wal", "-shm", ".token", ".port", ".log", "reserve", "index.db", "relevance.db", "live"];

fn workspace_hash(root: &str) -> String {
    blake3::hash(format!("{root}/project").as_bytes()).to_hex()[..16].to_owned()
}

/// Copies a file or folder, and has every path in it start with `new` in place of `old`.
pub fn relocate(from: &Path, to: &Path, old: &str, new: &str) {
    if from.is_dir() {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap().replace(&workspace_hash(old), &workspace_hash(new));
            if !PASSED_OVER.iter().any(|end| name.ends_with(end)) {
                relocate(&entry.path(), &to.join(name), old, new);
            }
        }
        return;
    }
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    if from.extension().is_some_and(|end| end == "db") {
        fs::write(to, fs::read(from).unwrap()).unwrap();
        replace_in_database(&Connection::open(to).unwrap(), old, new);
    } else {
        fs::write(to, fs::read_to_string(from).unwrap().replace(old, new)).unwrap();
    }
    fs::set_permissions(to, fs::Permissions::from_mode(0o644)).unwrap();
}

/// Knows no schema, so it suits every version.
fn replace_in_database(database: &Connection, old: &str, new: &str) {
    let columns = "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type = 'TEXT'";
    let mut columns = database.prepare(columns).unwrap();
    let columns = columns.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    for (table, column) in columns.collect::<Result<Vec<(String, String)>, _>>().unwrap() {
        let update = format!("UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)");
        database.execute(&update, [old, new]).unwrap();
    }
    // Free pages would keep the old path.
    database.execute_batch("VACUUM").unwrap();
}
