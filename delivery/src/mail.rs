//! One mail for all that an address is owed.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use askama::Template;
use futures_util::{StreamExt, stream};
use lettre::AsyncTransport;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use ring::digest::{SHA256, digest};

use crate::message::{Message, Summary, news};
use crate::smtp::{MAIL_TIME_MAX, MailServer, Transport};
use crate::{Links, Words};

const MAILS_AT_ONCE: usize = 4;
/// Over all its searches. Gmail cuts a message off at about 100 KB.
const ENTRIES_MAX: usize = 80;

struct Body<'a> {
    words: Words,
    subject: &'a str,
    summaries: Vec<Summary>,
    credits: BTreeSet<&'a str>,
    /// Set if there is no link that unsubscribes.
    command: Option<String>,
}

#[derive(Template)]
#[template(path = "mail.html")]
struct Html<'a> {
    body: &'a Body<'a>,
}

#[derive(Template)]
#[template(path = "mail.txt")]
struct Text<'a> {
    body: &'a Body<'a>,
}

fn header(name: &'static str, value: String) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value)
}

fn compose(
    from: &Mailbox,
    to: &str,
    messages: &[Message],
    links: &Links,
) -> Result<lettre::Message, Box<dyn std::error::Error>> {
    let words = Words(messages[0].owed.language);
    let mut room = ENTRIES_MAX;
    let share = (ENTRIES_MAX / messages.len()).max(1);
    let summaries = Vec::from_iter(messages.iter().map(|message| {
        let summary = message.summary(share.min(room), links);
        room -= summary.entries.len();
        summary
    }));
    let subject = match &summaries[..] {
        [only] => only.heading.clone(),
        several => words.in_searches(&news(messages), several.len()),
    };
    let mut ways_out = vec![format!("<mailto:{}?subject=unsubscribe>", from.email)];
    let link = summaries[0].unsubscribe_link.clone();
    ways_out.splice(..0, link.iter().map(|link| format!("<{link}?all=1>")));
    let body = Body {
        words,
        subject: &subject,
        summaries,
        credits: messages.iter().filter_map(|it| it.owed.credit.as_deref()).collect(),
        command: link
            .is_none()
            .then(|| format!("crisol follow unsubscribe '{}'", to.replace('\'', r"'\''"))),
    };
    let deliveries = String::from_iter(messages.iter().map(|message| &*message.owed.delivery));
    let hash = digest(&SHA256, deliveries.as_bytes());
    let id = String::from_iter(hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")));
    let mut mail = lettre::Message::builder()
        .from(from.clone())
        .to(Mailbox::new(None, to.parse()?))
        .subject(&subject)
        .message_id(Some(format!("<{id}@{}>", from.email.domain())))
        .raw_header(header("Auto-Submitted", "auto-generated".to_owned()))
        .raw_header(header("Content-Language", words.code().to_owned()))
        .raw_header(header("List-Unsubscribe", ways_out.join(", ")));
    if link.is_some() {
        mail = mail
            .raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click".to_owned()));
    }
    let (text, html) = (Text { body: &body }.render()?, Html { body: &body }.render()?);
    Ok(mail.multipart(MultiPart::alternative_plain_html(text, html))?)
}

/// Sends each address its messages, and reports them with the cause of any failure.
pub(crate) async fn send_all(
    server: Option<&MailServer>,
    mails: Vec<(String, Vec<Message>)>,
    links: &Links,
    report: &(dyn Fn(&Message, Option<&str>) + Sync),
) {
    if mails.is_empty() {
        return;
    }
    let unnamed = || "no mail server is named; set --smtp and --mail-from".to_owned();
    let ready = server.ok_or_else(unnamed).and_then(|it| Ok((it.transport()?, &it.from)));
    // A server that cannot be reached is not waited for again with every address.
    let outage = OnceLock::new();
    let send = async |(to, messages): (String, Vec<Message>)| {
        let failure = match (&ready, outage.get()) {
            (Err(cause), _) | (_, Some(cause)) => Some(cause.clone()),
            (Ok((transport, from)), None) => {
                match compose(from, &to, &messages, links).map_err(|cause| cause.to_string()) {
                    Ok(mail) => send_one(transport, mail, &outage).await,
                    Err(cause) => Some(cause),
                }
            }
        };
        messages.iter().for_each(|message| report(message, failure.as_deref()));
    };
    stream::iter(mails).for_each_concurrent(MAILS_AT_ONCE, |mail| send(mail)).await;
}

async fn send_one(
    transport: &Transport,
    mail: lettre::Message,
    outage: &OnceLock<String>,
) -> Option<String> {
    let cause = match tokio::time::timeout(MAIL_TIME_MAX, transport.send(mail)).await {
        Ok(Ok(_)) => return None,
        // It may be about this one address.
        Ok(Err(refusal)) if refusal.status().is_some() || refusal.is_client() => {
            return Some(format!("the mail server refused: {refusal}"));
        }
        Ok(Err(cause)) => format!("cannot use the mail server: {cause}"),
        Err(_) => format!("the mail server was silent for {} seconds", MAIL_TIME_MAX.as_secs()),
    };
    Some(outage.get_or_init(|| cause).clone())
}
