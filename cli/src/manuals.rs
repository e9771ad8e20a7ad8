//! The commands that describe the others: `schema`, `completions` and `man-pages`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{FromArgMatches, Subcommand};
use clap_complete::Shell;
use crisol_messages::replies::{NamedSchema, SCHEMAS};
use crisol_messages::{Endpoint, Error, Result};

use crate::output::print_bytes;

#[derive(Subcommand)]
enum Manual {
    /// Print the JSON Schema of a request over NATS, or of a reply
    #[command(after_help = "Example:\n  crisol schema search")]
    Schema { name: String },
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "\
Examples:
  source <(crisol completions bash)
  crisol completions fish > ~/.config/fish/completions/crisol.fish")]
    Completions { shell: Shell },
    /// Write a man page for each command into a folder
    #[command(after_help = "Example:\n  crisol man-pages ~/.local/share/man/man1")]
    ManPages {
        /// It is made if it is missing
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

/// Of each request, and of each kind of reply.
fn schemas(endpoints: &[Endpoint]) -> impl Iterator<Item = NamedSchema> {
    endpoints.iter().filter(|it| it.is_public()).map(|it| (it.of.name, it.schema)).chain(SCHEMAS)
}

pub(crate) fn define(program: clap::Command, endpoints: &[Endpoint]) -> clap::Command {
    let names = PossibleValuesParser::new(
        schemas(endpoints).map(|(name, _)| PossibleValue::new(name).alias(name.replace('_', "-"))),
    );
    let manuals = Manual::augment_subcommands(clap::Command::default());
    let manuals = manuals
        .mut_subcommand("schema", |schema| schema.mut_arg("name", |name| name.value_parser(names)));
    let after_the_others = program.get_subcommands().count();
    program
        .subcommands(manuals.get_subcommands().map(|it| it.clone().display_order(after_the_others)))
}

pub(crate) fn run(
    matches: &clap::ArgMatches,
    mut program: clap::Command,
    endpoints: &[Endpoint],
) -> Result<()> {
    match Manual::from_arg_matches(matches).map_err(Error::internal)? {
        Manual::Schema { name } => {
            let found = schemas(endpoints).find(|(known, _)| *known == name.replace('-', "_"));
            let (_, schema) = found.ok_or_else(|| Error::internal("an unknown schema"))?;
            print_bytes(format!("{:#}\n", schema().as_value()).as_bytes())
        }
        Manual::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut program, "crisol", &mut script);
            print_bytes(&script)
        }
        Manual::ManPages { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(program, &folder))
            .map_err(|cause| Error::io("write to", &folder, &cause)),
    }
}
