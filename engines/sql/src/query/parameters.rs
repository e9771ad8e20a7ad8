//! Values that are given apart from a query's text. Each becomes one literal after the text has been
//! cut into tokens, so nothing in a value can be read as SQL.

use std::collections::{BTreeMap, BTreeSet};

use crisol_messages::{Error, Result};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use serde_json::Value as Json;

use super::dialect::is_word;
use super::limits::too_large;

/// By name, or by number from 1.
pub type Parameters = BTreeMap<String, Json>;

/// A value counts each time that it is used.
const BYTES_MAX: usize = 4 << 20;
const TOKEN_BYTES: usize = 16;

/// Takes `$name`, `$1` and `?`.
pub(super) fn bind(tokens: Vec<TokenWithSpan>, given: &Parameters) -> Result<Vec<TokenWithSpan>> {
    let (mut bound, mut used, mut unnamed, mut bytes) =
        (Vec::<TokenWithSpan>::new(), BTreeSet::new(), 0, 0);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let Token::Placeholder(mark) = &token.token else {
            bound.push(token);
            continue;
        };
        unnamed += usize::from(mark == "?");
        let name = if mark == "?" { unnamed.to_string() } else { mark[1..].to_owned() };
        let found = given.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
        let (name, value) = found.ok_or_else(|| {
            Error::bad_request(format!("the parameter ${name:.80} has no value"))
                .hint(format!("give it with --param {name:.80}=VALUE, or in a request's `params`"))
        })?;
        used.insert(name);
        let is_in = |token: &TokenWithSpan| is_word(&token.token, "in");
        match &bound[..] {
            // `in ($list)` means `in $list`.
            [.., word, open] if value.is_array() && is_in(word) && *open == Token::LParen => {
                let is_closed = tokens.next_if(|next| *next == Token::RParen).is_some();
                bound.truncate(bound.len() - usize::from(is_closed));
            }
            // It would look for a part of the text.
            [.., word] if value.is_string() && is_in(word) && !is_in_position(&bound) => {
                return Err(Error::bad_request(format!(
                    "${name:.80} follows IN, and is not a list"
                ))
                .hint("give a list, or write string_split($NAME, ',')"));
            }
            _ => {}
        }
        let mut literal = Vec::new();
        write(value, name, &mut literal)?;
        bytes += value.to_string().len() + literal.len() * TOKEN_BYTES;
        if bytes > BYTES_MAX {
            return Err(too_large(format!("has over {} MiB of parameters", BYTES_MAX >> 20)));
        }
        bound.extend(literal.into_iter().map(|it| TokenWithSpan::new(it, token.span)));
    }
    match given.keys().find(|name| !used.contains(name)) {
        Some(name) => Err(Error::bad_request(format!("the query has no parameter ${name:.80}"))
            .hint("write it in the query without quotes, or leave its value out")),
        None => Ok(bound),
    }
}

/// Whether the tokens end within `position(… in`.
fn is_in_position(tokens: &[TokenWithSpan]) -> bool {
    let mut depth = 0;
    let mut before = tokens.iter().rev().skip_while(|it| {
        depth += i32::from(**it == Token::RParen) - i32::from(**it == Token::LParen);
        depth >= 0
    });
    before.nth(1).is_some_and(|it| is_word(&it.token, "position"))
}

fn write(value: &Json, name: &str, tokens: &mut Vec<Token>) -> Result<()> {
    match value {
        Json::Null => tokens.push(Token::make_keyword("NULL")),
        Json::Bool(flag) => tokens.push(Token::make_keyword(if *flag { "TRUE" } else { "FALSE" })),
        Json::String(text) => tokens.push(Token::SingleQuotedString(text.clone())),
        Json::Number(number) => match number.to_string().strip_prefix('-') {
            Some(digits) => {
                let size = Token::Number(digits.to_owned(), false);
                tokens.extend([Token::LParen, Token::Minus, size, Token::RParen]);
            }
            None => tokens.push(Token::Number(number.to_string(), false)),
        },
        Json::Array(items) => {
            tokens.push(Token::LBracket);
            for (place, item) in items.iter().enumerate() {
                tokens.extend((place > 0).then_some(Token::Comma));
                write(item, name, tokens)?;
            }
            tokens.push(Token::RBracket);
        }
        Json::Object(_) => {
            return Err(Error::bad_request(format!("the parameter ${name:.80} is an object"))
                .hint("give text, a number, a boolean, null, or a list of those"));
        }
    }
    Ok(())
}
