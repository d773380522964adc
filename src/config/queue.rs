//! The keys of `[queue]`.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueConfig {
    /// A Temporal server's `HOST:PORT`. Without one, batches wait on the daemon's queue.
    pub address: Option<String>,
    pub namespace: String,
    pub task_queue: String,
}

impl Default for QueueConfig {
    fn default() -> Self {
        Self { address: None, namespace: "default".to_owned(), task_queue: "loopwright".to_owned() }
    }
}
