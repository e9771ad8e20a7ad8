//! The options that reach a cluster, spelt as for the `nats` client.

use std::path::PathBuf;

use clap::Args;
use crisol_messages::Secret;
#[cfg(feature = "cluster")]
use crisol_nodes::Access;

/// In the data folder, that of `crisol up`.
pub(crate) const UP_FOLDER: &str = "cluster";

/// Where the user's `crisol up` on a port links to its folder, whatever its `--data`.
pub(crate) fn port_link(port: u16) -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("crisol").join("ports").join(port.to_string()))
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reaching a cluster", next_display_order = 200)]
pub struct AccessArgs {
    /// Run on the cluster at nats://HOST:PORT, or at any of a comma list
    #[arg(long, global = true, env = "CRISOL_SERVER", hide_env_values = true, value_name = "URL")]
    pub(crate) server: Option<Secret>,
    /// The user's name
    #[arg(long, global = true, env = "NATS_USER", hide_env_values = true)]
    pub(crate) user: Option<Secret>,
    /// The user's password; the variable keeps it out of the process list
    #[arg(
        long,
        global = true,
        env = "NATS_PASSWORD",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub(crate) password: Option<Secret>,
    /// A token, instead of a user
    #[arg(
        long,
        global = true,
        env = "NATS_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    pub(crate) token: Option<Secret>,
    /// A credentials file, instead of a user
    #[arg(long, global = true, env = "NATS_CREDS", value_name = "FILE")]
    pub(crate) creds: Option<PathBuf>,
    /// Use TLS, and trust this authority
    #[arg(long, global = true, env = "NATS_CA", value_name = "FILE")]
    pub(crate) tlsca: Option<PathBuf>,
    /// A client certificate, for a server that asks for one
    #[arg(long, global = true, env = "NATS_CERT", value_name = "FILE")]
    pub(crate) tlscert: Option<PathBuf>,
    /// Its key
    #[arg(long, global = true, env = "NATS_KEY", value_name = "FILE")]
    pub(crate) tlskey: Option<PathBuf>,
    /// The folder of the `crisol up` that has started this node
    #[arg(long, global = true, hide = true, value_name = "DIR")]
    up_folder: Option<PathBuf>,
    /// `--data`, where a `crisol up` may keep its login.
    #[arg(skip)]
    pub(crate) data: Option<PathBuf>,
}

impl AccessArgs {
    /// An empty one is none, so that `--server ''` undoes the variable.
    pub(crate) fn server(&self) -> Option<&Secret> {
        self.server.as_ref().filter(|server| !server.is_empty())
    }

    #[cfg(feature = "cluster")]
    pub fn access(&self) -> Option<Access> {
        let Self { user, password, token, creds, tlsca, tlscert, tlskey, .. } = self.clone();
        let [user, password, token] =
            [user, password, token].map(|it| it.filter(|it| !it.is_empty()));
        let mut access = Access {
            server: self.server()?.clone(),
            user,
            password,
            token,
            creds,
            tlsca,
            tlscert,
            tlskey,
            local_folders: Vec::new(),
        };
        if let Some(port) = access.loopback_port() {
            let in_data = self.data.as_ref().map(|data| data.join(UP_FOLDER));
            let folders = [self.up_folder.clone(), in_data, port_link(port)];
            access.local_folders.extend(folders.into_iter().flatten());
        }
        Some(access)
    }
}
