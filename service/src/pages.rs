//! Cutting an answer into pages that each fit in a message. Each page is a whole JSON answer, with
//! some of the rows.
//!
//! Every page is stored before the first is sent, so any coordinator can serve the rest, and an
//! answer that has begun cannot fail for want of a worker. A token is a secret and a page's number.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use crisol_messages::json::{self, Display};
use crisol_messages::{Error, ErrorCode, Result};
use tokio::runtime::Handle;

use crate::Reply;

/// Starts a part of a page. The token of the next part follows, up to a line break.
pub const PART_MARK: u8 = b'+';
const ANSWER_BYTES_MAX: usize = 8 << 30;
const TOKEN_BYTES_MAX: usize = 48;

/// Where pages wait for their reader.
#[async_trait]
pub trait PageStore: Send + Sync {
    fn page_bytes_max(&self) -> usize;
    fn lifetime(&self) -> Duration;
    async fn put(&self, key: &str, page: &[u8]) -> Result<()>;
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>>;
    /// Deletes those whose key starts so.
    async fn purge(&self, secret: &str);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageFormat {
    Plain,
    /// The same, for a door with no limit of its own: a large row gets a large page.
    WholeRows,
    /// Each page also has a [`Display`], and one that is too large for a message comes in parts.
    ForDisplay,
}

pub async fn next_page(store: &dyn PageStore, token: &str) -> Result<Vec<u8>> {
    let is_number =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let parts = token.split_once('-').filter(|(secret, page)| is_number(secret) && is_number(page));
    let Some((secret, page)) = parts.filter(|_| token.len() <= TOKEN_BYTES_MAX) else {
        return Err(Error::bad_request("`next` is not a page's token").hint("send it as it came"));
    };
    store.get(&format!("{secret}.{page}")).await?.ok_or_else(|| {
        let minutes = store.lifetime().as_secs() / 60;
        let message = format!("there is no such page; pages last {minutes} minutes");
        Error::new(ErrorCode::Expired, message).hint("ask the question again")
    })
}

/// Stores the other pages, if there are any.
pub async fn first_page(
    store: Arc<dyn PageStore>,
    reply: Reply,
    format: PageFormat,
    ends_at: Option<Instant>,
) -> Result<Vec<u8>> {
    let secret = format!("{:032x}", rand::random::<u128>());
    let page_bytes_max = store.page_bytes_max();
    let mut writer = PageWriter {
        store,
        format,
        secret,
        page_bytes_max,
        ends_at,
        first: Vec::new(),
        pages: 0,
        last_number: 0,
    };
    let write = move || {
        let written = writer.write(reply);
        if written.is_err() && writer.pages > 1 {
            Handle::current().block_on(writer.store.purge(&writer.secret));
        }
        written.map(|()| writer.first)
    };
    let written = tokio::task::spawn_blocking(write).await.map_err(Error::internal)?;
    written.map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))
}

struct PageWriter {
    store: Arc<dyn PageStore>,
    format: PageFormat,
    secret: String,
    page_bytes_max: usize,
    ends_at: Option<Instant>,
    first: Vec<u8>,
    /// Pages and parts so far.
    pages: usize,
    last_number: usize,
}

impl PageWriter {
    fn write(&mut self, Reply { job, mut answer, shown, rows }: Reply) -> io::Result<()> {
        let (mut opening, mut closing, mut line) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(changes) = answer.changes {
            json::write_changes(&mut opening, &answer, changes)?;
            return self.add(0, &opening);
        }
        let display =
            (self.format == PageFormat::ForDisplay).then(|| Display::of(&mut answer, shown));
        json::write_opening(&mut opening, job, &answer, shown)?;
        json::write_closing(&mut closing, &answer, None, display.as_ref())?;
        let mut room = self.page_bytes_max.saturating_sub(closing.len() + TOKEN_BYTES_MAX);
        if self.format != PageFormat::Plain {
            // What every page repeats must not outweigh its rows.
            room = room.max(2 * opening.len() + closing.len());
        }
        let (mut page, mut number) = (opening.clone(), 0);
        for row in rows {
            line.clear();
            json::write_row(&mut line, &answer, &row?)?;
            if page.len() > opening.len() && page.len() + line.len() + 2 > room {
                let (next, token) = self.new_token();
                json::write_closing(&mut page, &answer, Some(&token), display.as_ref())?;
                self.add(std::mem::replace(&mut number, next), &page)?;
                page.clone_from(&opening);
            }
            page.write_all(if page.len() > opening.len() { b",\n" } else { b"\n" })?;
            page.extend(&line);
        }
        page.extend(closing);
        self.add(number, &page)
    }

    fn new_token(&mut self) -> (usize, String) {
        self.last_number += 1;
        (self.last_number, format!("{}-{}", self.secret, self.last_number))
    }

    fn add(&mut self, number: usize, page: &[u8]) -> io::Result<()> {
        if page.len() <= self.page_bytes_max || self.format == PageFormat::WholeRows {
            return self.keep(number, page.to_vec());
        }
        if self.format == PageFormat::Plain {
            let message = format!(
                "one row, with what every page repeats, is over the {} KiB that a NATS message can hold",
                self.page_bytes_max >> 10
            );
            let hint = "leave out the long columns, use the `crisol` client, or raise max_payload";
            return Err(io::Error::other(Error::new(ErrorCode::TooLarge, message).hint(hint)));
        }
        // Every part has the mark, since any byte can start one. The last has an empty token.
        let mut parts = page.chunks(self.page_bytes_max - TOKEN_BYTES_MAX - 2).peekable();
        let mut number = number;
        while let Some(part) = parts.next() {
            let (next, token) =
                if parts.peek().is_some() { self.new_token() } else { Default::default() };
            self.keep(number, [&[PART_MARK], token.as_bytes(), b"\n", part].concat())?;
            number = next;
        }
        Ok(())
    }

    fn keep(&mut self, number: usize, page: Vec<u8>) -> io::Result<()> {
        match number {
            0 => self.first = page,
            _ => self.store(number, &page).map_err(io::Error::other)?,
        }
        self.pages += 1;
        Ok(())
    }

    fn store(&self, number: usize, page: &[u8]) -> Result<()> {
        if self.pages * self.page_bytes_max > ANSWER_BYTES_MAX {
            let message = format!("the answer is over the limit of {} GiB", ANSWER_BYTES_MAX >> 30);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("ask a period at a time"));
        }
        if self.ends_at.is_some_and(|ends_at| Instant::now() > ends_at) {
            let message = "the job's time ran out while its rows were paged";
            return Err(Error::new(ErrorCode::Timeout, message)
                .hint("ask for fewer rows, or allow more with --timeout"));
        }
        Handle::current().block_on(self.store.put(&format!("{}.{number}", self.secret), page))
    }
}
