//! The grammar: the parser's generic one, with DuckDB's precedence and some of its short forms.

use std::any::TypeId;

use datafusion::sql::sqlparser::ast::{
    Expr, LambdaFunction, LambdaFunctionParameter, LambdaSyntax, OneOrManyWithParens,
};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::marks::{call, negated_if};

/// The aliases of the subqueries that `DESCRIBE` and `SUMMARIZE` are read as.
pub(crate) const DESCRIBED: &str = "_describe";
pub(crate) const SUMMARIZED: &str = "_summarize";

#[derive(Debug)]
pub(super) struct Grammar;

macro_rules! with {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Grammar {
    // Much of the parser asks which dialect it has.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        GenericDialect.is_identifier_part(character)
    }

    // It leaves out the clauses that DataFusion would ignore, such as PREWHERE and WITH ROLLUP.
    with! {
        allow_extract_custom allow_extract_single_quotes support_map_literal_syntax
        supports_array_typedef_with_brackets supports_bitwise_shift_operators
        supports_comma_separated_trim supports_dictionary_syntax supports_extract_comma_syntax
        supports_filter_during_aggregation supports_from_first_select supports_group_by_expr
        supports_left_associative_joins_without_parens supports_limit_comma supports_nested_comments
        supports_named_fn_args_with_assignment_operator supports_notnull_operator
        supports_numeric_literal_underscores supports_order_by_all supports_parens_around_table_factor
        supports_pipe_operator supports_projection_trailing_commas supports_select_wildcard_except
        supports_select_wildcard_exclude supports_select_wildcard_rename
        supports_select_wildcard_replace supports_string_escape_constant supports_struct_literal
        supports_unicode_string_literal supports_values_as_table_factor
        supports_window_clause_named_window_reference supports_window_function_null_treatment_arg
    }

    /// These bind less tightly than `+`, so that `'n' || a + 1` ends in the sum.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        use Token::{Ampersand, Pipe, ShiftLeft, ShiftRight, StringConcat};
        matches!(
            parser.peek_token_ref().token,
            StringConcat | Pipe | Ampersand | ShiftLeft | ShiftRight
        )
        .then(|| Ok(self.prec_value(Precedence::PgOther)))
    }

    /// `lambda x: x + 1`. The parser's own lambdas would take JSON's `->` too.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let is_lambda = is_word(&parser.peek_token_ref().token, "lambda")
            && matches!(parser.peek_nth_token_ref(1).token, Token::Word(_))
            && parser.peek_nth_token_ref(2).token == Token::Colon;
        is_lambda.then(|| {
            parser.next_token();
            let parameter =
                LambdaFunctionParameter { name: parser.parse_identifier()?, data_type: None };
            parser.next_token();
            Ok(Expr::Lambda(LambdaFunction {
                params: OneOrManyWithParens::One(parameter),
                body: Box::new(parser.parse_expr()?),
                syntax: LambdaSyntax::LambdaKeyword,
            }))
        })
    }

    /// `x in list`, with no round brackets.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        item: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        let is_negated = is_word(&parser.peek_token_ref().token, "not");
        let place = usize::from(is_negated);
        let after = &parser.peek_nth_token_ref(place + 1).token;
        let is_short = is_word(&parser.peek_nth_token_ref(place).token, "in")
            && *after != Token::LParen
            && !is_word(after, "unnest");
        is_short.then(|| {
            (0..=place).for_each(|_| parser.advance_token());
            let list = parser.parse_subexpr(precedence)?;
            Ok(negated_if(is_negated, call("contains", [list, item.clone()])))
        })
    }
}

pub(super) fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
}

fn tokens(words: &str) -> impl Iterator<Item = TokenWithSpan> {
    words.split_whitespace().map(|word| {
        TokenWithSpan::wrap(match word {
            "*" => Token::Mul,
            "(" => Token::LParen,
            ")" => Token::RParen,
            word => Token::make_keyword(word),
        })
    })
}

/// Writes out the short forms that the parser does not know.
pub(super) fn spelt_out(mut typed: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    typed.retain(|it| !matches!(it.token, Token::Whitespace(_)));
    let token = |place: Option<usize>| {
        place.and_then(|it| typed.get(it)).map_or(&Token::EOF, |it| &it.token)
    };
    let mut spelt = Vec::new();
    let mut depth = 0usize;
    // The depth and the alias of each DESCRIBE or SUMMARIZE that is open.
    let mut open: Vec<(usize, &str)> = Vec::new();
    for place in 0..=typed.len() {
        let [before_last, last] = [2, 1].map(|back| token(place.checked_sub(back)));
        let [this, next] = [0, 1].map(|ahead| token(Some(place + ahead)));
        if matches!(this, Token::RParen | Token::SemiColon | Token::EOF) {
            while let Some((_, alias)) = open.pop_if(|(opened, _)| *opened == depth) {
                spelt.extend(tokens(&format!(") as {alias}")));
            }
        }
        let starts_query = place == 0 || *last == Token::LParen && is_word(before_last, "from");
        let described = [("describe", DESCRIBED), ("summarize", SUMMARIZED)];
        if let Some((_, alias)) =
            described.iter().find(|(word, _)| starts_query && is_word(this, word))
            && matches!(next, Token::Word(_) | Token::SingleQuotedString(_) | Token::LParen)
        {
            let is_query = ["select", "with", "from"].iter().any(|word| is_word(next, word));
            spelt.extend(tokens(if is_query {
                "select * from ("
            } else {
                "select * from ( select * from"
            }));
            open.push((depth, alias));
            continue;
        }
        if is_word(this, "from")
            && (place == 0 || *last == Token::LParen && !is_word(before_last, "trim"))
            && !has_select(&typed[place..])
        {
            spelt.extend(tokens("select *"));
        }
        // The parser would take it for an alias.
        let follows_value = matches!(last, Token::RParen | Token::RBracket)
            || matches!(last, Token::Word(_))
                && !["as", "select", "by", "where", "and", "or"].iter().any(|it| is_word(last, it));
        if is_word(this, "isnull") && follows_value && *next != Token::LParen {
            spelt.extend(tokens("is null"));
            continue;
        }
        let mut kept = typed.get(place).cloned();
        if let Some(TokenWithSpan { token: Token::Word(word), .. }) = &mut kept
            && *last == Token::Comma
            && COLUMN_NAMES.contains(&word.keyword)
        {
            word.keyword = Keyword::NoKeyword;
        }
        spelt.extend(kept);
        match this {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        let opens_filter =
            *this == Token::LParen && is_word(last, "filter") && *before_last == Token::RParen;
        if opens_filter && !is_word(next, "where") {
            spelt.extend(tokens("where"));
        }
    }
    spelt
}

/// The parser takes `select id, cluster` for a trailing comma and another system's `CLUSTER BY`.
const COLUMN_NAMES: &[Keyword] = {
    use Keyword::{
        ANALYZE, CLUSTER, DISTRIBUTE, END, EXCLUDE, EXPLAIN, MINUS, RETURNING, SORT, TOP, VIEW,
    };
    &[ANALYZE, CLUSTER, DISTRIBUTE, END, EXCLUDE, EXPLAIN, MINUS, RETURNING, SORT, TOP, VIEW]
};

/// Whether a query that starts with `FROM` has a `SELECT` of its own.
fn has_select(query: &[TokenWithSpan]) -> bool {
    let mut depth = 0;
    for TokenWithSpan { token, .. } in query {
        depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        if depth < 0
            || depth == 0 && ["union", "except", "intersect"].iter().any(|it| is_word(token, it))
        {
            break;
        }
        if depth == 0 && is_word(token, "select") {
            return true;
        }
    }
    false
}
