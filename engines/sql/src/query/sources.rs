//! The tables of a query that are no plain datasets: paths, reports and searches.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crisol_messages::{DatasetName, Error, Result};
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, Query, TableAlias, TableAliasColumnDef,
    TableFactor, Value,
};

use crate::query::walk::Editor;

pub(crate) const REPORTS: [&str; 7] =
    ["appointments", "awards", "references", "signatures", "pardons", "nationality", "faults"];
pub(crate) const SEARCHES: [&str; 6] = ["find", "screen", "show", "matches", "detect", "within"];
/// DuckDB's ways to name a file. Each is the same as its path alone.
const READERS: [&str; 7] = [
    "read_csv",
    "read_csv_auto",
    "read_json",
    "read_json_auto",
    "read_ndjson",
    "read_parquet",
    "read_xlsx",
];
/// DataFusion's own.
pub(super) const SERIES: [&str; 2] = ["generate_series", "range"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub(crate) place: Place,
    pub(crate) view: View,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Dataset(DatasetName),
    Path(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Whole,
    Report {
        kind: &'static str,
        all_acts: bool,
    },
    Matches(String),
    Find {
        query: String,
        exact: bool,
    },
    Screen(Vec<String>),
    Show(String),
    /// With YAML, or a path.
    Detect(String),
    /// With GeoJSON, or a path.
    Within(String),
}

impl Place {
    fn named(text: &str) -> Self {
        text.to_lowercase().parse().map_or_else(|_| Self::Path(text.to_owned()), Self::Dataset)
    }
}

/// Gives each such table a plain name.
pub(super) struct Finder {
    pub(super) sources: BTreeMap<String, Source>,
    /// The query calls a series' column `value`, as DataFusion does. DuckDB names it after the function.
    names_value: bool,
}

impl Finder {
    pub(super) fn of(query: &Query) -> Self {
        let names_value = super::names::typed(query.clone()).contains_key("value");
        Self { sources: BTreeMap::new(), names_value }
    }

    fn rename(&mut self, table: &mut TableFactor) -> Result<()> {
        if matches!(
            table,
            TableFactor::Table { sample: Some(_), .. }
                | TableFactor::Derived { sample: Some(_), .. }
        ) {
            return Err(Error::bad_request("TABLESAMPLE is not supported")
                .hint("filter with: where random() < 0.01"));
        }
        let TableFactor::Table { name, alias, args, .. } = table else { return Ok(()) };
        let Some(ident) =
            name.0.first().and_then(|part| part.as_ident()).filter(|_| name.0.len() == 1)
        else {
            return Err(Error::bad_request(format!("`{name}` is not a dataset's name"))
                .hint("a path goes in single quotes"));
        };
        let word = ident.value.to_lowercase();
        let (source, own_alias) = match args {
            Some(_) if SERIES.contains(&word.as_str()) => {
                if !self.names_value {
                    let alias = alias.get_or_insert_with(|| named(word.clone()));
                    if alias.columns.is_empty() {
                        alias.columns.push(TableAliasColumnDef::from_name(word));
                    }
                }
                return Ok(());
            }
            Some(args) => (call(&word, &args.args)?, word),
            None if ident.quote_style == Some('\'') || word.contains(['/', '.']) => {
                let file = word.rsplit('/').find(|part| !part.is_empty()).unwrap_or_default();
                let stem = file.split('.').next().unwrap_or_default().to_owned();
                (Source { place: Place::named(&ident.value), view: View::Whole }, stem)
            }
            None if SERIES.contains(&word.as_str()) => {
                (Source { place: Place::named(&word), view: View::Whole }, word)
            }
            None => return Ok(()),
        };
        if let Place::Path(path) = &source.place
            && path.contains('*')
        {
            return Err(Error::bad_request(format!("the path `{path}` has a wildcard"))
                .hint("name the folder that holds the files, or ingest them into one dataset"));
        }
        let known =
            self.sources.iter().find(|(_, known)| **known == source).map(|(name, _)| name.clone());
        // No dataset's name starts so.
        let plain = known.unwrap_or_else(|| format!("_source_{}", self.sources.len()));
        let own_alias = if own_alias.is_empty() { plain.clone() } else { own_alias };
        alias.get_or_insert_with(|| named(own_alias));
        (*name, *args) = (ObjectName::from(vec![Ident::new(&plain)]), None);
        self.sources.insert(plain, source);
        Ok(())
    }
}

fn named(name: String) -> TableAlias {
    TableAlias { explicit: true, name: Ident::with_quote('"', name), columns: Vec::new(), at: None }
}

impl Editor for Finder {
    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Error> {
        self.rename(table).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

fn text(argument: &FunctionArg) -> Option<String> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(value))) => {
            value.value.clone().into_string()
        }
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(word))) => {
            Some(word.value.clone())
        }
        _ => None,
    }
}

/// A list of texts, or one.
fn texts(argument: &FunctionArg) -> Option<Vec<String>> {
    let FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Array(list))) = argument else {
        return text(argument).map(|only| vec![only]);
    };
    let item = |item: &Expr| match item {
        Expr::Value(value) => value.value.clone().into_string(),
        _ => None,
    };
    list.elem.iter().map(item).collect()
}

fn flag(argument: &FunctionArg, wanted: &str) -> Option<bool> {
    let FunctionArg::Named { name, arg: FunctionArgExpr::Expr(Expr::Value(value)), .. } = argument
    else {
        return None;
    };
    let Value::Boolean(is_set) = value.value else { return None };
    name.value.eq_ignore_ascii_case(wanted).then_some(is_set)
}

fn call(function: &str, arguments: &[FunctionArg]) -> Result<Source> {
    let report = REPORTS.into_iter().find(|kind| *kind == function);
    let view = match (function, arguments) {
        (_, [_]) if let Some(kind) = report => Some(View::Report { kind, all_acts: false }),
        ("signatures", [_, option]) => {
            flag(option, "all_acts").map(|all_acts| View::Report { kind: "signatures", all_acts })
        }
        ("find", [_, query]) => text(query).map(|query| View::Find { query, exact: false }),
        ("find", [_, query, option]) => {
            text(query).zip(flag(option, "exact")).map(|(query, exact)| View::Find { query, exact })
        }
        ("screen", [_, names]) => texts(names).map(View::Screen),
        ("show", [_, id]) => text(id).map(View::Show),
        ("detect", [_, rules]) => text(rules).map(View::Detect),
        ("within", [_, areas]) => text(areas).map(View::Within),
        ("matches", [_, pattern]) => text(pattern).map(View::Matches),
        (reader, [_]) if READERS.contains(&reader) => Some(View::Whole),
        (reader, _) if READERS.contains(&reader) => {
            return Err(Error::bad_request(format!("`{reader}` takes one path, and no options"))
                .hint("a file's dialect and types are found by themselves; `crisol sql --help` has the options that set them"));
        }
        _ => None,
    };
    let found = arguments.first().and_then(text).zip(view);
    found.map(|(place, view)| Source { place: Place::named(&place), view }).ok_or_else(|| {
        Error::bad_request(format!("`{function}` with these arguments is not a table")).hint(
            "write a dataset's name, a path in single quotes, find('boe', 'WORDS'), screen('boe', ['NAME', …]), \
             show('boe', 'ID'), matches('boe', 'PATTERN'), detect('logs', 'RULES'), \
             within('cases', 'AREAS'), or a report, as in awards('boe') or signatures('boe', all_acts => true)",
        )
    })
}
