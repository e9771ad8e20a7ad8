//! The form that adds a standing search or changes one.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use crisol_delivery::Preview;
use crisol_follow::steps::{SearchView, Selection};
use crisol_follow::{AddSearches, Channels, Every, NewSearch, SearchOptions, Target};
use crisol_messages::{Answer, Error, ErrorCode, Result};

use super::access::{self, following};
use crate::address::Address;
use crate::failure::Answered;
use crate::language::fill;
use crate::pages::form::Outcome;
use crate::views::{Frame, Notices};
use crate::visit::{Visit, Visiting};

const SUGGESTED_NAME_CHARS: usize = 60;
const NAMES_TRIED_MAX: usize = 20;

#[derive(Template)]
#[template(path = "follow/edit.html")]
struct EditPage<'a> {
    frame: Frame,
    action: String,
    fields: &'a Address,
    is_list: bool,
    /// Each with its label.
    filters: Vec<(&'a str, String)>,
    /// Each value, its label, and whether it is chosen.
    periods: [(&'static str, &'static str, bool); 3],
    is_admin: bool,
    /// For a reader who has an address.
    mail_me: Option<String>,
    has_mail_server: bool,
    outcome: &'a Outcome<(String, Notices)>,
}

fn own_address(visit: &Visit) -> Result<Option<String>> {
    access::owner(visit)?.map_or(Ok(None), |name| visit.console.logins.address_of(&name))
}

fn lines(fields: &Address, key: &str) -> Vec<String> {
    let lines = fields.all(key).flat_map(str::lines).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// Its addresses, and its webhooks.
fn recipients(view: &SearchView) -> [Vec<String>; 2] {
    let Channels { mail, webhook, .. } = Channels::of(&view.search);
    [mail, webhook]
}

/// A reader chooses only whether to get mail at the address that an administrator has given that
/// reader, and so cannot aim the server at anything. What an administrator has added stays.
fn channels(visit: &Visit, fields: &Address, before: Option<&SearchView>) -> Result<Channels> {
    let [mut mail, mut webhook] = ["mail", "webhook"].map(|key| lines(fields, key));
    mail = mail
        .iter()
        .flat_map(|line| line.split([',', ';', ' ']))
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect();
    if !visit.is_admin() {
        if !mail.is_empty() || !webhook.is_empty() {
            let message = "only an administrator can set a webhook or another person's address";
            return Err(Error::new(ErrorCode::Denied, message).hint("ask one"));
        }
        let own = own_address(visit)?;
        [mail, webhook] = before.map(recipients).unwrap_or_default();
        mail.retain(|address| Some(address) != own.as_ref());
        mail.extend(own.filter(|_| fields.get("mail_me").is_some()));
    }
    let every = serde_json::from_value(fields.text("every").into()).unwrap_or_default();
    let is_anothers =
        |it: &&SearchView| access::owner(visit).is_ok_and(|owner| owner != it.search.owner);
    let language =
        before.filter(is_anothers).map_or(access::language(visit), |it| it.search.language);
    Ok(Channels { mail, webhook, every, language })
}

fn search_in(visit: &Visit, fields: &Address, before: Option<&SearchView>) -> Result<NewSearch> {
    let is_list = fields.get("is_list").is_some();
    Ok(NewSearch {
        name: fields.text("name"),
        id: before.map(|view| view.id),
        owner: before.map_or(access::owner(visit)?, |view| view.search.owner.clone()),
        dataset: fields.text("dataset").parse()?,
        query: (!is_list).then(|| fields.text("q")),
        names: lines(fields, "names"),
        alerts: false,
        options: SearchOptions {
            regex: fields.get("regex").is_some(),
            exact: fields.get("exact").is_some(),
            filter: fields.all("filter").map(str::to_owned).collect(),
        },
        channels: channels(visit, fields, before)?,
    })
}

async fn preview(visit: &Visit, fields: &Address) -> Result<Option<(String, Notices)>> {
    let t = visit.texts;
    let search = search_in(visit, fields, None)?;
    let Preview { matches, days, searched, warnings } = following(visit)
        .preview(&visit.console.endpoints, &search.dataset, &search.to_query()?)
        .await?;
    let text = match searched {
        0 => t.no_preview.to_owned(),
        _ => fill(
            t.preview,
            &[
                &t.counted(matches, t.one_match, t.many_matches),
                &t.counted(days, t.one_day, t.many_days),
            ],
        ),
    };
    Ok(Some((text, Notices::of(visit, &Answer { warnings, ..Answer::default() }))))
}

fn form(visit: &Visit, fields: &Address, results: Result<Option<(String, Notices)>>) -> Answered {
    let t = visit.texts;
    let is_new = visit.address.path().ends_with("/new");
    let outcome = Outcome::of(visit, results)?;
    let period =
        |every: Every, label| (every.name(), label, fields.get("every") == Some(every.name()));
    outcome.render(&EditPage {
        frame: Frame::new(
            visit,
            match (is_new, fields.get("is_list")) {
                (false, _) => t.edit_search,
                (_, Some(_)) => t.follow_list,
                _ => t.follow_search,
            },
        ),
        action: visit.address.path().to_owned(),
        fields,
        is_list: fields.get("is_list").is_some(),
        filters: fields.all("filter").map(|it| (it, access::filter_label(visit, it))).collect(),
        periods: [
            period(Every::Run, t.every_run),
            period(Every::Day, t.every_day),
            period(Every::Week, t.every_week),
        ],
        is_admin: visit.is_admin(),
        mail_me: own_address(visit)?.map(|address| fill(t.mail_me, &[&address])),
        has_mail_server: visit.console.runner.mail.is_some(),
        outcome: &outcome,
    })
}

fn with_addresses(
    visit: &Visit,
    fields: Address,
    [mail, webhooks]: [Vec<String>; 2],
) -> Result<Address> {
    if visit.is_admin() {
        return Ok(fields.with("mail", mail.join("\n")).with("webhook", webhooks.join("\n")));
    }
    Ok(fields
        .with("mail_me", own_address(visit)?.filter(|own| mail.contains(own)).unwrap_or_default()))
}

/// A narrower search starts with the name of the wider one, which may be followed already.
async fn free_name(visit: &Visit, name: String) -> Result<String> {
    let owner = access::owner(visit)?;
    let numbered = (2..=NAMES_TRIED_MAX).map(|number| format!("{name} ({number})"));
    for tried in Vec::from_iter([name.clone()].into_iter().chain(numbered)) {
        let named = Selection::Named { name: tried.clone(), owner: owner.clone() };
        if !matches!(following(visit).view(named).await, Ok(Some(_))) {
            return Ok(tried);
        }
    }
    Ok(name)
}

pub(crate) async fn new(Extension(visit): Visiting) -> Answered {
    access::owner(&visit)?;
    // A link must not be able to fill in where the matches go.
    let fields = Address::default()
        .with_keys_of(&visit.address, &["dataset", "q", "exact", "regex", "filter"]);
    let name = format!("{:.SUGGESTED_NAME_CHARS$}", fields.text("q").replace('"', ""));
    let name = free_name(&visit, name).await?;
    let own = own_address(&visit)?.filter(|_| visit.console.runner.mail.is_some());
    let mut fields =
        with_addresses(&visit, fields.with("name", name), [Vec::from_iter(own), Vec::new()])?;
    if let Some(secret) = visit.address.get("list") {
        fields = fields
            .with("is_list", 1)
            .with("names", visit.console.lists.get(secret)?.texts.join("\n"));
    }
    let previewed = preview(&visit, &fields).await;
    form(&visit, &fields, previewed)
}

pub(crate) async fn page(Extension(visit): Visiting, Path(id): Path<String>) -> Answered {
    let view = access::by_id(&visit, &id).await?;
    let search = &view.search;
    let fields = Address::default().with("name", &search.name).with("dataset", &search.dataset);
    let fields =
        view.query.filter.iter().fold(fields.with("every", search.every.name()), |it, filter| {
            it.plus("filter", filter)
        });
    let flag = |is_set: &bool| if *is_set { "1" } else { "" };
    let fields = match &view.query.target {
        Target::Words { query, exact } => fields.with("q", query).with("exact", flag(exact)),
        Target::Pattern { pattern, exact } => {
            fields.with("q", pattern).with("exact", flag(exact)).with("regex", 1)
        }
        Target::Names(names) => fields.with("is_list", 1).with("names", names.join("\n")),
        Target::Alerts => return Err(Error::bad_request("a watch sets its own channels").into()),
    };
    let fields = with_addresses(&visit, fields, recipients(&view))?;
    let previewed = preview(&visit, &fields).await;
    form(&visit, &fields, previewed)
}

pub(crate) async fn add(Extension(visit): Visiting, body: Bytes) -> Answered {
    store(&visit, &body, None).await
}

pub(crate) async fn save(
    Extension(visit): Visiting,
    Path(id): Path<String>,
    body: Bytes,
) -> Answered {
    store(&visit, &body, Some(&access::by_id(&visit, &id).await?)).await
}

async fn store(visit: &Visit, body: &[u8], before: Option<&SearchView>) -> Answered {
    let fields = Address::default().with_query(body);
    let stored = async {
        let search = search_in(visit, &fields, before)?;
        let named = Selection::Named { name: search.name.clone(), owner: search.owner.clone() };
        if let Some(before) = before {
            following(visit).catch_up(&before.search.dataset).await?;
        }
        following(visit).ask(AddSearches { searches: vec![search], replace: false }).await?;
        following(visit).view(named).await
    };
    match stored.await {
        Ok(view) => {
            let to =
                view.map_or_else(|| visit.own_page("follow"), |view| access::address(visit, &view));
            Ok(Redirect::to(to.path()).into_response())
        }
        Err(error) => form(visit, &fields, Err(error)),
    }
}
