//! The options of every command that sends messages.

use clap::Args;
use crisol_delivery::{Following, Links, MailServer, Runner};
use crisol_messages::{Result, Secret};

use crate::{Global, Session};

#[derive(Args)]
pub(crate) struct ConsoleArgs {
    /// The address at which readers reach `crisol serve`, for links
    #[arg(
        long,
        value_name = "URL",
        env = "CRISOL_CONSOLE_URL",
        default_value = "",
        hide_default_value = true
    )]
    pub(super) console_url: Links,
}

#[derive(Args)]
pub(crate) struct SendingArgs {
    /// The mail server, as smtps://USER:PASSWORD@HOST or smtp://HOST:PORT; the variable keeps it out of the process list
    #[arg(long, value_name = "URL", env = "CRISOL_SMTP", hide_env_values = true)]
    smtp: Option<Secret>,
    /// The address that mail comes from
    #[arg(long, value_name = "ADDRESS", env = "CRISOL_MAIL_FROM")]
    mail_from: Option<String>,
    #[command(flatten)]
    console: ConsoleArgs,
}

impl SendingArgs {
    pub(crate) fn runner(&self, session: &Session, global: &Global) -> Result<Runner> {
        let smtp = self.smtp.as_ref().filter(|url| !url.is_empty());
        let from = self.mail_from.as_deref().unwrap_or_default();
        Ok(Runner {
            following: Following { service: session.service.clone() },
            mail: smtp.map(|url| MailServer::new(url, from)).transpose()?,
            links: self.console.console_url.clone(),
            folder: (global.server().is_none() && global.place()?.is_folder())
                .then(|| global.data_folder())
                .transpose()?,
        })
    }
}
