//! Finding and configuring `nats-server`.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use crisol_messages::{Error, Result};
use crisol_nodes::{DiskRoom, LocalLogin};

use super::login::write_private;
use crate::output::print_warning;

/// Where Debian puts it, which a user's `PATH` may lack.
const SYSTEM_FOLDERS: &str = "/usr/local/sbin:/usr/sbin";
const CONFIG: &str = "nats.conf";
const HOW_TO_GET: &str = "install it with `sudo apt install nats-server` or `brew install nats-server`, \
    or download it from https://nats.io/download and name it with --nats-server";

pub(super) fn find(named: Option<&Path>) -> Result<PathBuf> {
    let name = named.unwrap_or(Path::new("nats-server"));
    let found = which::which(name).or_else(|_| which::which_in(name, Some(SYSTEM_FOLDERS), "/"));
    found.ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
        Error::unavailable(format!("a cluster needs the program {}, 2.9 or later", name.display()))
            .hint(HOW_TO_GET)
    })
}

/// The address to listen on. Port 0 is any that is free.
pub(super) fn address(port: u16) -> Result<SocketAddr> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).and_then(|free| free.local_addr()).map_err(|cause| {
        Error::unavailable(format!("cannot listen on port {port}: {cause}"))
            .hint("choose another with --port; if it is a NATS server that has it, join that with `crisol node`")
    })
}

/// Writes its config into `folder`, where its data goes too.
pub(super) fn command(
    program: &Path,
    address: SocketAddr,
    login: &LocalLogin,
    folder: &Path,
) -> Result<Command> {
    let command = || {
        let mut command = Command::new(program);
        command.current_dir(folder).args(["--config", CONFIG]);
        command
    };
    let path = folder.join(CONFIG);
    // The server's default is a share of what is free as it starts, against which it then counts what
    // it already has. Crisol's writers see to it that the disk does not fill.
    let room =
        DiskRoom::of(folder).map_err(|cause| Error::io("measure the disk of", folder, &cause))?;
    let store_bytes_max = room.total_bytes;
    let user = LocalLogin::USER;
    let password = &login.password;
    let configure = |sync: &str| {
        let config = format!(
            "# `crisol up` writes this anew each time.\n\
             listen: \"{address}\"\n\
             authorization {{ user: {user}, password: \"{password}\" }}\n\
             jetstream {{\n  store_dir: nats\n  max_file_store: {store_bytes_max}\n{sync}}}\n\
             # A frozen node soon stops getting requests.\n\
             ping_interval: \"2s\"\n\
             ping_max: 3\n"
        );
        write_private(&path, &config)
    };
    configure("  sync_interval: always\n")?;
    if !command().arg("-t").output().is_ok_and(|tested| tested.status.success()) {
        print_warning(
            "nats-server before 2.10 does not sync each write, so a power cut can lose the last two minutes of continuous queries",
        );
        configure("")?;
    }
    Ok(command())
}
