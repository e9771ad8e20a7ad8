//! Publishing the alerts that watches store, at least once each.
//!
//! A turn commits its messages in lists of the dataset, and a list is removed only after NATS has
//! taken its messages. The turn's coordinator does that before it replies, whether or not the watch
//! is still there. Whatever it leaves, one other coordinator takes up.

mod send;
mod takeover;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crisol_messages::events::{UNPUBLISHED, unpublished_columns};
use crisol_messages::{Answer, BlobId, DatasetName, Error, ErrorCode, JobId, Result, Row, Warning};
use crisol_store::{Dataset, FileInfo, Intent, Published, Receipt, lists};

use self::send::{Forbidden, send};
use crate::link::Link;
use crate::parts::NodeParts;

pub(crate) struct AlertPublisher {
    node: NodeParts,
    /// By file, the lists that were sent and could not be removed, as on a full disk. They would
    /// otherwise be sent again at every try.
    sent: Mutex<HashMap<String, Forbidden>>,
}

impl AlertPublisher {
    pub(crate) fn start(node: &NodeParts) -> Arc<Self> {
        let publisher = Arc::new(Self { node: node.clone(), sent: Mutex::default() });
        tokio::spawn(publisher.clone().take_over());
        publisher
    }

    /// If a job on `dataset` has stored alerts, publishes them, or says in its answer why not.
    pub(crate) async fn after_job(self: &Arc<Self>, dataset: DatasetName, answer: &mut Answer) {
        let Some((_, prefix)) = answer.facts.pop_if(|(name, _)| name == UNPUBLISHED) else {
            return;
        };
        let prefix = prefix.to_string();
        let published = self.blocking(move |publisher| {
            fail::fail_point!("alerts-stored");
            publisher.publish(&dataset, |list| list.starts_with(&prefix))
        });
        if let Err(error) = published.await {
            let message = format!(
                "the new alerts are stored, but not all were published yet, and the cluster keeps trying: {}",
                error.message
            );
            answer.warnings.push(Warning::new("not_yet_published", message));
        }
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        run: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let publisher = self.clone();
        tokio::task::spawn_blocking(move || run(&publisher)).await.map_err(Error::internal)?
    }

    /// Publishes some of a dataset's lists, oldest first. One that is damaged or forbidden does not
    /// hold the others back.
    fn publish(&self, name: &DatasetName, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let NodeParts { link, host, .. } = &self.node;
        // A denial fails whatever else is under way on its connection.
        let link = link.block_on(link.another("crisol alerts"))?;
        // Listeners need not wait for a store that is too full to be written to.
        let pin = |intent| host.store.pin(name, intent);
        let mut dataset = pin(Intent::Change).or_else(|_| pin(Intent::Use))?;
        let mut outcome = Ok(());
        for list in unpublished_lists(&dataset).into_iter().filter(|list| is_wanted(list)) {
            match self.publish_list(&link, &dataset, &list) {
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                published => outcome = outcome.and(published),
            }
            dataset = host.store.pin_again(&dataset, Intent::Use)?;
        }
        outcome
    }

    fn publish_list(&self, link: &Link, dataset: &Dataset, list: &str) -> Result<()> {
        let Some(file) = dataset.manifest().and_then(|manifest| manifest.lists.get(list)) else {
            return Ok(());
        };
        let mut rows = lists::read(dataset, list, &unpublished_columns())?;
        let earlier = self.sent().get(&file.file).cloned();
        let forbidden = match earlier {
            Some(forbidden) => forbidden,
            None => link.block_on(send(link, dataset.name(), &rows))?,
        };
        fail::fail_point!("alerts-sent");
        let count = rows.len();
        rows.retain(|row| forbidden.holds_back(row));
        if rows.len() < count {
            self.sent().insert(file.file.clone(), forbidden.clone());
            self.leave_only(dataset, list, file, &rows)?;
            self.sent().remove(&file.file);
        }
        forbidden.into_result()
    }

    /// Cuts a list down to the rows that are left, unless somebody else has changed it.
    fn leave_only(
        &self,
        pinned: &Dataset,
        list: &str,
        file: &FileInfo,
        left: &[Row],
    ) -> Result<()> {
        loop {
            let dataset = self.node.host.store.pin_again(pinned, Intent::Change)?;
            let unchanged = dataset.manifest().filter(|it| it.lists.get(list) == Some(file));
            let Some(mut manifest) = unchanged.cloned() else { return Ok(()) };
            manifest.lists.remove(list);
            if !left.is_empty() {
                lists::stage(&dataset, &mut manifest, list, &unpublished_columns(), left)?;
            }
            // No client asks for this write, so none can want its answer.
            let receipt = || Ok(Receipt { job: JobId::generate(), answer: BlobId(0) });
            if dataset.publish(Some(&manifest.encode()?), receipt)? == Published::Done {
                return Ok(());
            }
        }
    }

    fn sent(&self) -> MutexGuard<'_, HashMap<String, Forbidden>> {
        self.sent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Oldest first.
fn unpublished_lists(dataset: &Dataset) -> Vec<String> {
    let names = dataset.manifest().into_iter().flat_map(|manifest| manifest.lists.keys());
    names.filter(|name| name.starts_with(UNPUBLISHED)).cloned().collect()
}
