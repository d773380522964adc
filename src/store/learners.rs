//! Learners and their exercises.

use rusqlite::{Connection, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, select_json, to_json};
use crate::error::Result;

impl Store {
    /// A name that is not known has the default record.
    pub fn learner<L: DeserializeOwned + Default>(&self, name: &str) -> Result<L> {
        read(&self.connection.lock(), name)
    }

    /// In one transaction, since the terminal and the page may serve the same learner at once.
    pub fn change_learner<L: Serialize + DeserializeOwned + Default, T>(
        &self,
        name: &str,
        change: impl FnOnce(&mut L) -> T,
    ) -> Result<T> {
        let mut connection = self.connection.lock();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut learner = read(&transaction, name)?;
        let result = change(&mut learner);
        transaction.execute("REPLACE INTO learners (name, record) VALUES (?1, ?2)", [name, &to_json(&learner)?])?;
        transaction.commit()?;
        Ok(result)
    }
}

fn read<L: DeserializeOwned + Default>(connection: &Connection, name: &str) -> Result<L> {
    Ok(select_json(connection, "SELECT record FROM learners WHERE name = ?1", [name])?.pop().unwrap_or_default())
}
