//! `crisol user`: who can log in to the console.

use std::io::{IsTerminal, stdin};

use clap::{Subcommand, ValueEnum};
use console::Term;
use crisol_follow::steps::Step;
use crisol_follow::{TakeStep, parse_address};
use crisol_messages::ColumnType::Text;
use crisol_messages::{Answer, CallerRole, Column, Error, ErrorCode, Result, Row};
use crisol_web::new_secret;

use crate::output::print_table;
use crate::{Exit, Global, Session};

/// Manage who can log in to `crisol serve`
#[derive(Subcommand)]
#[command(
    after_help = "Examples:\n  crisol user add ana\n  crisol user add luis --role admin < password.txt"
)]
pub(super) enum UserAction {
    /// Add a user, with a password from the terminal or from stdin; with none, one is made
    Add {
        name: String,
        /// A reader can only ask questions
        #[arg(long, default_value = "reader", ignore_case = true)]
        role: Role,
        /// The user's own address, to which that user can have standing searches mailed
        #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
        mail: Option<String>,
        /// Give an existing user a new password, token and role; with --mail, that user's searches move to the new address
        #[arg(long)]
        replace: bool,
    },
    /// List the users
    List,
    /// Remove a user, with that user's sessions and standing searches
    Remove { name: String },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Role {
    Reader,
    Admin,
}

pub(super) fn run(action: UserAction, global: Global) -> Result<Exit> {
    let users = global.users()?;
    let role_name = |role| if role == CallerRole::Admin { "admin" } else { "reader" };
    let (names, rows): (&[&str], Vec<Row>) = match action {
        UserAction::Add { name, role, mail, replace } => {
            let role =
                if matches!(role, Role::Admin) { CallerRole::Admin } else { CallerRole::Reader };
            let typed = read_password()?;
            let password = typed.clone().unwrap_or_else(new_secret);
            let owner = name.to_lowercase();
            let before =
                users.list()?.into_iter().find(|user| user.0 == owner).and_then(|user| user.2);
            let mail = mail.or(before.clone());
            if let Some((from, to)) =
                before.zip(mail.clone()).filter(|(from, to)| replace && from != to)
            {
                take_step(Step::Readdress { owner, from, to }, &global)?;
            }
            let token = users.add(&name, role, mail, &password, replace)?;
            let made = typed.is_none().then_some(password);
            (
                &["name", "role", "password", "token"],
                vec![vec![
                    name.to_lowercase().into(),
                    role_name(role).into(),
                    made.into(),
                    token.into(),
                ]],
            )
        }
        UserAction::List => (
            &["name", "role", "mail"],
            users
                .list()?
                .into_iter()
                .map(|(name, role, mail)| vec![name.into(), role_name(role).into(), mail.into()])
                .collect(),
        ),
        UserAction::Remove { name } => {
            users.remove(&name)?;
            remove_searches(&name, &global)?;
            (&["removed"], vec![vec![name.into()]])
        }
    };
    let columns = names.iter().map(|&name| Column::new(name, Text)).collect();
    print_table(&Answer::table(columns, rows), global.format).map(|()| Exit::Done)
}

/// There may be no standing search at all.
fn take_step(step: Step, global: &Global) -> Result<()> {
    match Session::open(global).and_then(|session| session.ask_for_rows(TakeStep { step })) {
        Err(error) if error.code != ErrorCode::UnknownDataset => Err(error),
        _ => Ok(()),
    }
}

/// They would go on mailing somebody who has left.
fn remove_searches(name: &str, global: &Global) -> Result<()> {
    take_step(Step::RemoveOwner(name.to_lowercase()), global).map_err(|error| {
        let message =
            format!("{name} is removed, but not that user's standing searches: {}", error.message);
        Error::new(error.code, message).hint("remove each with `crisol follow remove --owner`")
    })
}

fn read_password() -> Result<Option<String>> {
    let unreadable = |cause| Error::bad_input(format!("cannot read the password: {cause}"));
    let ask = |prompt: &str| {
        Term::stderr()
            .write_str(prompt)
            .and_then(|()| Term::stderr().read_secure_line())
            .map_err(unreadable)
    };
    let password = if stdin().is_terminal() {
        let password = ask("Password (empty to have one made): ")?;
        if !password.is_empty() && ask("The same again: ")? != password {
            return Err(Error::bad_input("the two passwords differ").hint("run the command again"));
        }
        password
    } else {
        stdin().lines().next().transpose().map_err(unreadable)?.unwrap_or_default()
    };
    Ok(Some(password).filter(|password| !password.is_empty()))
}
