//! `crisol mcp`.

use clap::Args;
use crisol_messages::{Error, Result};
use crisol_service::requests::endpoints;

use crate::{Exit, Global, Session};

/// Offer the read-only questions to a language model, as MCP tools on stdin and stdout
#[derive(Args)]
#[command(after_help = r#"An MCP client starts `crisol mcp` by itself. Example, in its settings:
  {"mcpServers": {"crisol": {"command": "crisol", "args": ["mcp"]}}}"#)]
pub(super) struct McpArgs {}

pub(super) fn run(_: McpArgs, global: Global) -> Result<Exit> {
    let session = Session::open_shared(&global)?;
    let serving = crisol_mcp::serve(session.service.clone(), endpoints(&(global.registry)()));
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(Error::internal)?;
    let served = session.block_on(runtime.spawn(serving));
    // A thread may still be waiting for stdin.
    runtime.shutdown_background();
    served.map_err(Error::internal)?.map(|()| Exit::Done)
}
