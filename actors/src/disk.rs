//! What a node's work has found wrong with the node's disk.

use std::path::{Path, PathBuf};

use crisol_messages::{Error, ErrorCode};
use tokio::sync::watch;

pub struct DiskFaults {
    node_name: String,
    folder: PathBuf,
    latest: watch::Sender<Option<Error>>,
}

impl DiskFaults {
    /// `folder` holds the node's copies.
    pub fn new(node_name: &str, folder: &Path) -> Self {
        let latest = watch::Sender::new(None);
        Self { node_name: node_name.to_owned(), folder: folder.to_owned(), latest }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Changes with each fault of the folder.
    pub fn subscribe(&self) -> watch::Receiver<Option<Error>> {
        self.latest.subscribe()
    }

    /// Whether it is about this node's folder. One query can fill `TMPDIR`, and that must not take
    /// the node from everybody else.
    fn is_about_folder(&self, error: &Error) -> bool {
        error.code == ErrorCode::Io && error.message.contains(&*self.folder.to_string_lossy())
    }

    /// Whether a job's error came from this node's folder. Other machines have the same paths.
    pub fn has_caused(&self, error: &Error) -> bool {
        self.is_about_folder(error) && error.message.contains(&self.label())
    }

    fn label(&self) -> String {
        format!("node {}: ", self.node_name)
    }

    /// Takes note of any error that the node's work has met.
    pub fn note(&self, error: &Error) {
        if self.is_about_folder(error) {
            self.latest.send_replace(Some(error.clone()));
        }
    }

    /// Marks an I/O error as this node's, so that the work goes to another.
    pub(crate) fn attribute(&self, error: Error) -> Error {
        if error.code != ErrorCode::Io {
            return error;
        }
        self.note(&error);
        let message = self.label() + &error.message;
        let hint = error.hint.or_else(|| Some("check that node's disk".to_owned()));
        Error { code: ErrorCode::NodeDisk, message, hint }
    }
}
