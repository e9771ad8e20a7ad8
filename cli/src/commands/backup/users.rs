//! The console's users in a backup. They are those of `--data`, even beside a cluster.

use crisol_backup::{Report, Status};
use crisol_messages::Result;

use super::attachment::Attachment;
use crate::Global;

pub(super) struct ConsoleUsers<'a>(pub(super) &'a Global);

impl Attachment for ConsoleUsers<'_> {
    fn name(&self) -> &'static str {
        "users"
    }

    fn item(&self) -> &'static str {
        "user"
    }

    fn saved(&self) -> Result<Option<Vec<u8>>> {
        // A damaged file must not replace the backup's.
        #[cfg(feature = "serve")]
        self.0.users()?.list()?;
        Ok(self.0.place()?.objects().get("users.json")?.map(|(json, _)| json.to_vec()))
    }

    #[cfg(feature = "serve")]
    fn compare(&self, saved: &[u8]) -> Result<Vec<(String, Status)>> {
        let users = self.0.users()?.compare(saved)?.into_iter();
        Ok(users.map(|(name, is_same)| (name, Status::of_restoring(is_same))).collect())
    }

    #[cfg(feature = "serve")]
    fn restore(&self, saved: &[u8], _: &mut Report) -> Result<()> {
        self.0.users()?.restore(saved)
    }

    #[cfg(not(feature = "serve"))]
    fn compare(&self, _: &[u8]) -> Result<Vec<(String, Status)>> {
        Err(crisol_messages::Error::left_out("serve"))
    }

    #[cfg(not(feature = "serve"))]
    fn restore(&self, _: &[u8], _: &mut Report) -> Result<()> {
        Err(crisol_messages::Error::left_out("serve"))
    }
}
