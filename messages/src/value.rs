use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Rows sort by their values from left to right, so engines put the sort key first.
pub type Row = Vec<Value>;

/// One cell. `Null` is the last variant so that it sorts last.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Value {
    Boolean(bool),
    Integer(i64),
    Date(Date),
    Instant(Timestamp),
    Text(String),
    List(Vec<Option<String>>),
    Bytes(Vec<u8>),
    Float(Float),
    /// An exact number, as its digits.
    Decimal(String),
    /// A JSON object, as its text.
    Object(String),
    #[default]
    Null,
}

/// A float's bits, turned so that they sort as the numbers do. Any of them crosses JSON unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Float(i64);

impl Float {
    pub fn new(number: f64) -> Self {
        Self(Self::turn(number.to_bits() as i64))
    }

    pub fn get(self) -> f64 {
        f64::from_bits(Self::turn(self.0) as u64)
    }

    fn turn(bits: i64) -> i64 {
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }
}

impl Value {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_date(&self) -> Option<Date> {
        match self {
            Self::Date(date) => Some(*date),
            _ => None,
        }
    }

    pub fn as_instant(&self) -> Option<Timestamp> {
        match self {
            Self::Instant(instant) => Some(*instant),
            _ => None,
        }
    }

    /// A list's items that are not null. Any other value has none.
    pub fn into_items(self) -> Vec<String> {
        match self {
            Self::List(items) => items.into_iter().flatten().collect(),
            _ => Vec::new(),
        }
    }

    /// A name that comes again has a list.
    pub fn object<'a, T: Serialize>(pairs: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        crate::object::json_of(pairs).map_or(Self::Null, Self::Object)
    }

    /// A stored value as its column has it. An object is stored as text.
    #[must_use]
    pub fn of_kind(self, kind: ColumnType) -> Self {
        match (self, kind) {
            (Self::Text(json), ColumnType::Object) => Self::Object(json),
            (value, _) => value,
        }
    }

    /// Roughly the memory that it takes.
    pub fn weight_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) | Self::Decimal(text) | Self::Object(text) => text.len(),
                Self::List(items) => {
                    size_of_val(&items[..]) + items.iter().flatten().map(String::len).sum::<usize>()
                }
                Self::Bytes(bytes) => bytes.len(),
                _ => 0,
            }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Integer(count.try_into().unwrap_or(i64::MAX))
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Float(Float::new(number))
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        (count as u64).into()
    }
}

impl From<Date> for Value {
    fn from(date: Date) -> Self {
        Self::Date(date)
    }
}

impl From<Timestamp> for Value {
    fn from(instant: Timestamp) -> Self {
        Self::Instant(instant)
    }
}

impl From<Vec<String>> for Value {
    fn from(items: Vec<String>) -> Self {
        Self::List(items.into_iter().map(Some).collect())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Date(date) => date.fmt(f),
            Self::Instant(instant) => instant.fmt(f),
            Self::Text(text) | Self::Decimal(text) => f.write_str(text),
            Self::Float(number) => write!(f, "{:?}", number.get()),
            Self::List(items) => {
                let written = items.iter().map(|item| item.as_deref().unwrap_or("null"));
                f.write_str(&Vec::from_iter(written).join("; "))
            }
            Self::Bytes(bytes) => f.write_str(&hex::encode(bytes)),
            Self::Object(json) => crate::object::write_on_one_line(json, f),
            Self::Null => Ok(()),
        }
    }
}

/// These names are in answers and in stored manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Boolean,
    Integer,
    Date,
    Instant,
    Text,
    List,
    Bytes,
    Float,
    Decimal,
    Object,
}

/// Declares an enum `Field`, and `FIELDS` with each one's name and type in the same order.
#[macro_export]
macro_rules! fields {
    ($($field:ident $name:literal $kind:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($field,)* }

        const FIELDS: &[(&str, $crate::ColumnType)] = &[$(($name, $crate::ColumnType::$kind),)*];
    };
}

impl ColumnType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Date => "date",
            Self::Instant => "instant",
            Self::Text => "text",
            Self::List => "list",
            Self::Bytes => "bytes",
            Self::Float => "float",
            Self::Decimal => "decimal",
            Self::Object => "object",
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float | Self::Decimal)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
}

impl Column {
    pub fn new(name: impl Into<String>, kind: ColumnType) -> Self {
        Self { name: name.into(), kind }
    }

    pub fn list(columns: &[(&str, ColumnType)]) -> Vec<Self> {
        columns.iter().map(|&(name, kind)| Self::new(name, kind)).collect()
    }

    /// Hidden columns serve engines. Users never see them, and they may change.
    pub fn is_hidden(&self) -> bool {
        self.name.starts_with('_')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_name_has_a_list_and_text_takes_one_line() {
        let value = Value::object([("Z", r"C:\a"), ("Data", "x\r\n\ty"), ("Data", "")]);
        assert_eq!(value, Value::Object(r#"{"Z":"C:\\a","Data":["x\r\n\ty",""]}"#.to_owned()));
        assert_eq!(value.to_string(), r"Z: C:\a ¦ Data: x y ¦ Data:");
    }
}
