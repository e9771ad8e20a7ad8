//! What a column of text holds, and whether the order of text is the order of its values.

use std::ops::ControlFlow;

use crisol_messages::{Error, Result};
use crisol_store::{Dataset, SegmentInfo, columns};
use regex::{RegexSet, RegexSetBuilder};

/// A look at so many settles that ordinary text is text.
const SAMPLE_SEGMENTS: usize = 3;
const SAMPLE_ROWS: u64 = 300;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    /// Rows are ranked by it.
    Sorted,
    /// It is tested with `<` or the like, or its least or greatest value is taken.
    Compared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    YearFirst,
    YearLast,
    Amount,
    TimeOfDay,
}

const FORMS: [(Form, &str); 6] = [
    (Form::TimeOfDay, r"^\d\d?:\d\d(:\d\d)?( ?(?i:[ap]\.?m\.?))?$"),
    (
        Form::YearLast,
        r"^(?i:jan|ene|feb|mar|apr|abr|may|jun|jul|aug|ago|sep|oct|nov|dec|dic)[a-z]{0,7}\.?[- /](de )?\d{4}$",
    ),
    (Form::YearFirst, r"^\d{4}[-/.]\d\d?[-/.]\d\d?([ T]\d\d?:\d\d[ -~]*)?$"),
    (
        Form::YearLast,
        r"^\d\d?([-/.]\d\d?[-/.]\d{4}|[-/]\d\d?[-/]\d\d|\.\d\d\.\d\d)(,? \d\d?[:.]\d\d[ -~]*)?$",
    ),
    (
        Form::YearLast,
        r"^(\d\d?[- ](de )?[A-Za-z]{3,10}\.?[- ](de )?\d\d(\d\d)?|[A-Za-z]{3,9}\.? \d\d?, \d{4})$",
    ),
    (
        Form::Amount,
        concat!(
            r"^(?:[-+(]|(?u:[−€£¥])|\$| )*(\d{1,3}(([.,' ]|(?u:[\u{a0}\u{202f}]))\d{3})+|\d*)[.,]?\d+(e[-+]?\d+)?[-)]?",
            r"(( |(?u:\u{a0}))?(%|\$|(?u:[€£¥°º][CF]?)|[a-z]{1,3}|[KM])| [A-Za-z/]{1,4}| [a-z]{5,9})?",
            r"(?u:[²³])?\)?( ?\*+| ?\([a-z]\))?$",
        ),
    ),
];

struct Forms(RegexSet);

impl Forms {
    fn new() -> Result<Self> {
        let set = RegexSetBuilder::new(FORMS.map(|(_, pattern)| pattern)).unicode(false).build();
        set.map(Self).map_err(Error::internal)
    }

    fn of(&self, value: &str) -> Option<Form> {
        self.0.matches(value).iter().next().map(|place| FORMS[place].0)
    }
}

/// Calls a closure with the values of every so many rows, until it breaks.
fn each_value<'a>(
    dataset: &Dataset,
    segments: impl Iterator<Item = &'a SegmentInfo>,
    column: &str,
    rows_max: Option<u64>,
    mut take: impl FnMut(&str) -> ControlFlow<()>,
) -> Result<()> {
    for segment in segments {
        let spread = |most: u64| {
            (0..segment.rows as u32).step_by(segment.rows.div_ceil(most).max(1) as usize)
        };
        let rows = rows_max.map(|most| Vec::from_iter(spread(most)));
        let batch = dataset.open_segment(segment)?.read(&[column], rows.as_deref())?;
        let values = columns::texts(&batch, column)?.iter().flatten().map(str::trim);
        if values.filter(|value| !value.is_empty()).try_for_each(&mut take).is_break() {
            break;
        }
    }
    Ok(())
}

/// The values of a sample that have the commonest form, if most have one.
fn usual_values(dataset: &Dataset, column: &str) -> Result<Option<(Forms, Form, Vec<String>)>> {
    let segments = dataset.segments();
    let spread = segments.iter().step_by(segments.len().div_ceil(SAMPLE_SEGMENTS).max(1));
    let mut sample = Vec::new();
    each_value(dataset, spread, column, Some(SAMPLE_ROWS), |value| {
        sample.push(value.to_owned());
        ControlFlow::Continue(())
    })?;
    // The column is nearly empty.
    if (sample.len() as u64) < SAMPLE_ROWS / 10 {
        sample.clear();
        each_value(dataset, segments.iter(), column, None, |value| {
            sample.push(value.to_owned());
            if (sample.len() as u64) < SAMPLE_ROWS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
    }
    let count = sample.len();
    sample.retain(|value| value.contains(|c: char| c.is_ascii_digit()));
    if sample.len() * 2 <= count {
        return Ok(None);
    }
    let forms = Forms::new()?;
    sample.retain(|value| forms.of(value).is_some());
    let have = |form| sample.iter().filter(|value| forms.of(value) == Some(form)).count();
    let commonest = FORMS.iter().map(|(form, _)| *form).max_by_key(|&form| have(form));
    let Some(form) = commonest.filter(|_| sample.len() * 2 > count) else { return Ok(None) };
    sample.retain(|value| forms.of(value) == Some(form));
    Ok(Some((forms, form, sample)))
}

/// Values sort rightly as text if their digits stand in the same places. A date's time does not count.
fn outline(value: &str, form: Form) -> impl Iterator<Item = char> {
    let length = if form == Form::YearFirst { "2031-12-31".len() } else { usize::MAX };
    value.chars().take(length).map(|c| if c.is_ascii_digit() { '0' } else { c })
}

pub(crate) fn check(dataset: &Dataset, column: &str, usage: Use) -> Result<()> {
    let Some((forms, form, usual)) = usual_values(dataset, column)? else { return Ok(()) };
    let first = &usual[0];
    let are_codes = form == Form::Amount
        && usual.iter().any(|it| {
            it.len() > 1 && it.starts_with('0') && it.bytes().all(|b| b.is_ascii_digit())
        });
    let mut is_wrong =
        form == Form::YearLast || first.contains(['-', '−', '(']) && form == Form::Amount;
    if !is_wrong {
        each_value(dataset, dataset.segments().iter(), column, None, |value| {
            is_wrong = !outline(value, form).eq(outline(first, form))
                && (usage == Use::Compared && !are_codes || forms.of(value).is_some());
            if is_wrong { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    }
    if is_wrong { Err(refusal(column, form, &usual)) } else { Ok(()) }
}

fn refusal(column: &str, form: Form, usual: &[String]) -> Error {
    let name = format!("\"{}\"", column.replace('"', "\"\""));
    let has_other_signs = |value: &String| value.parse::<f64>().is_err();
    let unit =
        |value: &String| value.replace(|it: char| it.is_ascii_digit() || "-.".contains(it), "");
    let is_plain = |value: &String| unit(value) == unit(&usual[0]) && !value.contains([',', '(']);
    let are_most_plain = usual.iter().filter(|it| has_other_signs(it)).count() * 2 <= usual.len();
    let text_order = format!("or write {name}::text for the order of text");
    let message = |values: &str| {
        let example = &usual[0];
        format!(
            "`{column}` is text that mostly holds {values}, such as '{example:.40}', and text is in another order"
        )
    };
    let (values, converted) = match form {
        Form::TimeOfDay => ("times", format!("try_cast({name} as time)")),
        // No short expression reads grouped thousands, decimal commas or several units rightly.
        Form::Amount if !are_most_plain && !usual.iter().all(is_plain) => {
            return Error::bad_request(message("numbers")).hint(format!(
                "ingest the file again, with one unit and no other marks in that column; {text_order}"
            ));
        }
        Form::Amount if !are_most_plain => {
            ("numbers", format!("try_cast(regexp_extract({name}, '-?[0-9.]+') as double)"))
        }
        Form::Amount => ("numbers", format!("try_cast({name} as double)")),
        Form::YearFirst if !usual[0][..5].ends_with('.') => {
            ("dates", format!("try_cast({name} as date)"))
        }
        _ => ("dates", format!("try_strptime({name}, '{}')", date_format(form, usual))),
    };
    Error::bad_request(message(values))
    .hint(format!(
        "write {converted} in its place, which is null for any other value; or ingest the file again \
         into a new dataset; {text_order}"
    ))
}

/// That of the first value. The day is taken to come before the month unless a value shows otherwise.
fn date_format(form: Form, usual: &[String]) -> String {
    let is_month_first = usual.iter().any(|value| {
        value
            .split(['-', '/', '.'])
            .nth(1)
            .and_then(|it| it.parse::<u8>().ok())
            .is_some_and(|it| it > 12)
    });
    let example = &usual[0];
    let mut numbers = match form {
        Form::YearFirst => &["%Y", "%m", "%d"][..],
        _ if example.starts_with(char::is_alphabetic) && !example.contains(',') => &["%Y"],
        _ if example.contains(char::is_alphabetic) && !example.contains(':') => &["%d", "%Y"],
        _ if is_month_first => &["%m", "%d", "%Y"],
        _ => &["%d", "%m", "%Y"],
    }
    .iter()
    .chain(&["%H", "%M", "%S"]);
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let code = |run: &[u8]| match class(&run[0]) {
        (true, _) => match numbers.next() {
            Some(&"%Y") if run.len() == 2 => "%y".to_owned(),
            code => code.unwrap_or(&"%f").to_string(),
        },
        (_, true) if run.len() >= 3 => if run.len() == 3 { "%b" } else { "%B" }.to_owned(),
        _ => String::from_utf8_lossy(run).replace('\'', "''"),
    };
    example.as_bytes().chunk_by(|a, b| class(a) == class(b)).map(code).collect()
}
