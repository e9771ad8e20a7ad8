//! Cutting an answer into pages that each fit in a message.
//!
//! Every page is stored before the first is sent, so any coordinator can serve the rest, and an
//! answer that has begun cannot fail for want of a worker. A token is a secret and a page's number.

use std::io::{self, Write};
use std::time::Instant;

use async_nats::HeaderMap;
use crisol_actors::Reply;
use crisol_fusion::RowReader;
use crisol_messages::{Answer, Error, ErrorCode, JobId, Result, json};
use serde::{Deserialize, Serialize};

use crate::link::Link;
use crate::scratch::Scratch;
use crate::streams::PAGES;

pub(crate) const FORM_HEADER: (&str, &str) = ("Crisol-Form", "rows");
const ANSWER_BYTES_MAX: usize = 8 << 30;
const TOKEN_BYTES_MAX: usize = 48;

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// Each page is a whole JSON answer, with some of the rows.
    Public,
    /// For the `crisol` client, which needs typed values and rows of any size. A [`Head`] and the
    /// rows, a line of JSON each, are cut anywhere. Each page starts with a line for the next token.
    Rows,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) job: JobId,
    /// How many rows follow.
    pub(crate) shown: u64,
    pub(crate) answer: Answer,
}

impl Form {
    pub(super) fn asked_in(headers: Option<&HeaderMap>) -> Self {
        match headers.and_then(|headers| headers.get(FORM_HEADER.0)) {
            Some(form) if form.as_str() == FORM_HEADER.1 => Self::Rows,
            _ => Self::Public,
        }
    }
}

pub(super) async fn fetch(link: &Link, token: &str) -> Result<Vec<u8>> {
    let is_number =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let parts = token.split_once('-').filter(|(secret, page)| is_number(secret) && is_number(page));
    let Some((secret, page)) = parts.filter(|_| token.len() <= TOKEN_BYTES_MAX) else {
        return Err(Error::bad_request("`next` is not a page's token").hint("send it as it came"));
    };
    Scratch { link: link.clone(), shelf: PAGES }.get(&format!("{secret}.{page}")).await?.ok_or_else(
        || {
            let minutes = PAGES.lifetime.as_secs() / 60;
            Error::new(
                ErrorCode::Expired,
                format!("there is no such page; pages last {minutes} minutes"),
            )
            .hint("ask the question again")
        },
    )
}

/// Gives the first page. It blocks.
pub(super) fn cut(
    link: &Link,
    reply: Reply,
    form: Form,
    ends_at: Option<Instant>,
) -> Result<Vec<u8>> {
    let Reply { job, mut answer, blobs, .. } = reply;
    let shown = answer.shown();
    let rows = RowReader::new(std::mem::take(&mut answer.rows), blobs.as_ref());
    let rows: json::Rows = &mut rows.map(|row| row.map_err(io::Error::other));
    let mut book = Book {
        scratch: Scratch { link: link.clone(), shelf: PAGES },
        secret: format!("{:032x}", rand::random::<u128>()),
        page_bytes_max: link.payload_bytes_max(),
        ends_at,
        first: Vec::new(),
        pages: 0,
    };
    let head = Head { job, shown, answer };
    let written = match form {
        Form::Public => book.write_answers(&head, rows),
        Form::Rows => book.write_lines(&head, rows),
    };
    if written.is_err() && book.pages > 1 {
        link.block_on(book.scratch.purge(&book.secret));
    }
    written.map(|()| book.first).map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))
}

struct Book {
    scratch: Scratch,
    secret: String,
    page_bytes_max: usize,
    ends_at: Option<Instant>,
    first: Vec<u8>,
    pages: usize,
}

impl Book {
    /// Of the page after the one that is being written.
    fn next_token(&self) -> String {
        format!("{}-{}", self.secret, self.pages + 1)
    }

    fn add(&mut self, page: Vec<u8>) -> io::Result<()> {
        if page.len() > self.page_bytes_max {
            let message = format!(
                "one row, with what every page repeats, is over the {} KiB that a NATS message can hold",
                self.page_bytes_max >> 10
            );
            let hint = "leave out the long columns, use the `crisol` client, or raise max_payload";
            return Err(io::Error::other(Error::new(ErrorCode::TooLarge, message).hint(hint)));
        }
        if self.pages == 0 {
            self.first = page;
        } else {
            self.store(&page).map_err(io::Error::other)?;
        }
        self.pages += 1;
        Ok(())
    }

    fn store(&self, page: &[u8]) -> Result<()> {
        if self.pages * self.page_bytes_max > ANSWER_BYTES_MAX {
            let message = format!("the answer is over the limit of {} GiB", ANSWER_BYTES_MAX >> 30);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("ask a period at a time"));
        }
        if self.ends_at.is_some_and(|ends_at| Instant::now() > ends_at) {
            return Err(Error::new(
                ErrorCode::Timeout,
                "the job's time ran out while its rows were paged",
            )
            .hint("ask for fewer rows, or allow more with --timeout"));
        }
        self.scratch
            .link
            .block_on(self.scratch.put(&format!("{}.{}", self.secret, self.pages), page))
    }

    fn write_answers(&mut self, head: &Head, rows: json::Rows) -> io::Result<()> {
        let Head { job, shown, answer } = head;
        let (mut opening, mut closing, mut line) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(changes) = answer.changes {
            json::write_changes(&mut opening, answer, changes)?;
            return self.add(opening);
        }
        json::write_opening(&mut opening, *job, answer, *shown)?;
        json::write_closing(&mut closing, answer, None)?;
        let room = self.page_bytes_max.saturating_sub(closing.len() + TOKEN_BYTES_MAX);
        let mut page = opening.clone();
        for row in rows {
            line.clear();
            json::write_row(&mut line, answer, &row?)?;
            if page.len() > opening.len() && page.len() + line.len() + 2 > room {
                json::write_closing(&mut page, answer, Some(&self.next_token()))?;
                self.add(std::mem::replace(&mut page, opening.clone()))?;
            }
            page.write_all(if page.len() > opening.len() { b",\n" } else { b"\n" })?;
            page.extend(&line);
        }
        page.extend(closing);
        self.add(page)
    }

    fn write_lines(&mut self, head: &Head, rows: json::Rows) -> io::Result<()> {
        let room = self.page_bytes_max - TOKEN_BYTES_MAX;
        let mut lines = serde_json::to_vec(head)?;
        loop {
            lines.push(b'\n');
            let mut rest = &lines[..];
            while rest.len() > room {
                let full;
                (full, rest) = rest.split_at(room);
                self.add([self.next_token().as_bytes(), b"\n", full].concat())?;
            }
            lines.drain(..lines.len() - rest.len());
            let Some(row) = rows.next() else { return self.add([b"\n", &lines[..]].concat()) };
            serde_json::to_writer(&mut lines, &row?)?;
        }
    }
}
