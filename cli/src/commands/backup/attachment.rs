//! What a backup holds beside datasets.

use crisol_backup::{Report, Status};
use crisol_messages::Result;

pub(super) trait Attachment {
    /// That of its file in the backup.
    fn name(&self) -> &'static str;

    /// What one of its items is called.
    fn item(&self) -> &'static str;

    /// `None` if there is no such thing here.
    fn saved(&self) -> Result<Option<Vec<u8>>>;

    /// Each item of a backup, with what restoring it would do.
    fn compare(&self, saved: &[u8]) -> Result<Vec<(String, Status)>>;

    fn restore(&self, saved: &[u8], report: &mut Report) -> Result<()>;
}
