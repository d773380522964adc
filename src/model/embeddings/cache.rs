//! Vectors by model and content. No text is kept, and past the size limit the oldest go.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use rusqlite_migration::M;

use super::Vector;
use crate::error::Result;
use crate::store::{give_back_space, open_database};

const MIGRATIONS: &[M] =
    &[M::up("CREATE TABLE vectors (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL)")];

pub struct Cache {
    connection: Connection,
    model: String,
    max_bytes: i64,
}

impl Cache {
    pub fn open(file: &Path, model: String, max_mb: u32) -> Result<Self> {
        let connection = open_database(file, MIGRATIONS)
            .map_err(|error| error.hint(format!("{} is only a cache, and can be deleted", file.display())))?;
        Ok(Self { connection, model, max_bytes: i64::from(max_mb) << 20 })
    }

    pub fn get(&self, text: &str) -> Result<Option<Vector>> {
        let mut statement = self.connection.prepare_cached("SELECT vector FROM vectors WHERE digest = ?1")?;
        let found: Option<Vec<u8>> = statement.query_row([digest(&self.model, text)], |row| row.get(0)).optional()?;
        Ok(found.map(|bytes| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
    }

    pub fn put(&mut self, texts: &[&str], vectors: &[Vector]) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (text, vector) in texts.iter().zip(vectors) {
            let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
            let mut statement = transaction.prepare_cached("REPLACE INTO vectors (digest, vector) VALUES (?1, ?2)")?;
            statement.execute(params![digest(&self.model, text), bytes])?;
        }
        transaction.execute(
            "DELETE FROM vectors WHERE id <= (SELECT max(id) FROM
                 (SELECT id, sum(length(vector)) OVER (ORDER BY id DESC) AS held FROM vectors) WHERE held > ?1)",
            [self.max_bytes],
        )?;
        transaction.commit()?;
        give_back_space(&self.connection)
    }

    pub fn clear(&self) -> Result<()> {
        Ok(self.connection.execute_batch("DELETE FROM vectors")?)
    }
}

fn digest(model: &str, text: &str) -> [u8; 32] {
    blake3::hash(format!("{model}\0{text}").as_bytes()).into()
}
