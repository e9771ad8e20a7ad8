//! What a build without some of the Cargo features does when one is needed. `scripts/crisol` makes
//! such builds, and an installed Crisol has everything.

use std::os::unix::process::CommandExt;

use clap::Arg;
use crisol_messages::Error;

use crate::Command;

/// The script that has made this build, and can make one with more.
const BUILDER_VARIABLE: &str = "CRISOL_BUILDER";

/// Each feature, whether this build has it, and its commands.
const FEATURES: [(&str, bool, &[&str]); 9] = [
    ("crawl", cfg!(feature = "crawl"), &["crawl"]),
    ("follow", cfg!(feature = "follow"), &["follow"]),
    ("events", cfg!(feature = "events"), &["detect", "around", "alerts"]),
    ("watch", cfg!(feature = "watch"), &["watch"]),
    ("tables", cfg!(feature = "tables"), &["sql", "near", "within", "cluster-rows"]),
    ("serve", cfg!(feature = "serve"), &["serve", "user"]),
    ("mcp", cfg!(feature = "mcp"), &["mcp"]),
    ("streams", cfg!(feature = "streams"), &["stream"]),
    ("cluster", cfg!(feature = "cluster"), &["up", "node", "bench"]),
];

pub(crate) fn commands() -> impl Iterator<Item = Command> {
    let left_out = FEATURES.into_iter().filter(|(_, is_built, _)| !is_built);
    left_out.flat_map(|(feature, _, names)| {
        names.iter().map(move |name| {
            let define = move |command: clap::Command| {
                let anything = Arg::new("words")
                    .num_args(0..)
                    .trailing_var_arg(true)
                    .allow_hyphen_values(true);
                let about = format!("Not built yet: `scripts/crisol {name}` builds it");
                command.about(about).disable_help_flag(true).arg(anything)
            };
            Command {
                name: (*name).to_owned(),
                define: Box::new(define),
                run: Box::new(move |_, _| Err(Error::left_out(feature))),
            }
        })
    })
}

/// Has the script build the feature and run the command again. It returns only if there is no script.
pub(crate) fn build_and_run_again(feature: &str) -> Error {
    if let Some(builder) = std::env::var_os(BUILDER_VARIABLE) {
        let mut again = std::process::Command::new(&builder);
        let cause = again.arg(format!("--with={feature}")).args(std::env::args_os().skip(1)).exec();
        return Error::io("run", builder.as_ref(), &cause);
    }
    Error::bad_request(format!("this build of Crisol leaves out `{feature}`"))
        .hint("run the command with `scripts/crisol`, or install everything with `cargo install --locked --path .`")
}
