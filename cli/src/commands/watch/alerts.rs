//! Sending a watch's alerts through the channels of standing searches.

use std::time::{Duration, Instant};

use clap::Args;
use crisol_delivery::{Attempt, Runner};
use crisol_follow::steps::Selection;
use crisol_follow::{AddSearches, Channels, NewSearch, SearchOptions};
use crisol_messages::{DatasetName, Error, Result};

use crate::commands::follow::SendingArgs;
use crate::output::print_note;
use crate::{Global, Session};

/// Logs that keep coming then give a message now and then, and not one each.
const SEND_EVERY: Duration = Duration::from_secs(10);

#[derive(Args)]
#[command(next_help_heading = "Sending the alerts")]
pub(super) struct AlertArgs {
    #[command(flatten)]
    channels: Channels,
    #[command(flatten)]
    sending: SendingArgs,
}

pub(super) struct AlertSender {
    runner: Runner,
    dataset: DatasetName,
    sent_at: Option<Instant>,
}

impl AlertArgs {
    /// Keeps a standing search of the dataset's alerts, with just these channels. `None` without any.
    pub(super) fn start(
        &self,
        dataset: &DatasetName,
        session: &Session,
        global: &Global,
    ) -> Result<Option<AlertSender>> {
        if self.channels.is_empty() {
            return Ok(None);
        }
        let runner = self.sending.runner(session, global)?;
        if runner.mail.is_none() && !self.channels.mail.is_empty() {
            return Err(
                Error::bad_request("--mail needs a mail server").hint("add --smtp and --mail-from")
            );
        }
        let search = NewSearch {
            name: format!("watch {dataset}"),
            id: None,
            owner: None,
            dataset: dataset.clone(),
            query: None,
            names: Vec::new(),
            alerts: true,
            options: SearchOptions::default(),
            channels: self.channels.clone(),
        };
        session.ask_for_rows(AddSearches { searches: vec![search], replace: true })?;
        let named = Selection::Named { name: format!("watch {dataset}"), owner: None };
        let view = session.block_on(runner.following.view(named))?;
        for address in view.into_iter().flat_map(|view| view.search.unsubscribed) {
            if self.channels.mail.iter().any(|it| it.eq_ignore_ascii_case(&address.to_string())) {
                print_note(&format!(
                    "{address} has unsubscribed, and gets no mail; `crisol follow remove 'watch {dataset}'` forgets that"
                ));
            }
        }
        Ok(Some(AlertSender { runner, dataset: dataset.clone(), sent_at: None }))
    }
}

impl AlertSender {
    /// A watch that goes on sends only now and then, and backs off from a channel that is down.
    pub(super) fn send(&mut self, session: &Session, goes_on: bool) -> Result<()> {
        if goes_on && self.sent_at.is_some_and(|at| at.elapsed() < SEND_EVERY) {
            return Ok(());
        }
        self.sent_at = Some(Instant::now());
        let attempts = session.block_on(async {
            self.runner.check(&self.dataset).await?;
            self.runner.deliver(vec![self.dataset.clone()], goes_on).await
        });
        session.let_go();
        match attempts?.iter().find_map(Attempt::describe_failure) {
            Some(failure) => {
                Err(Error::unavailable(failure).hint("the alerts are stored, and are sent later"))
            }
            None => Ok(()),
        }
    }
}
