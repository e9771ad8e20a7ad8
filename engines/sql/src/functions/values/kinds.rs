//! The families of Arrow's types, and the type in which several values meet.

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, IntervalUnit, TimeUnit};

pub(crate) const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
pub(crate) const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);
/// SQL's `timestamp`: what a clock shows, in no zone.
pub(crate) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub(crate) const HUGE_INTEGER: DataType = DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0);
/// Stored instants have the zone `UTC`, whether their file had a zone or not. This one is known to be UTC.
const KNOWN_ZONE: &str = "+00:00";

/// SQL's `timestamptz`.
pub(crate) fn zoned() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some(KNOWN_ZONE.into()))
}

pub(crate) fn is_zoned(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(_, Some(zone)) if **zone == *KNOWN_ZONE)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Integer,
    Decimal,
    Float,
    Date,
    Timestamp,
    Time,
    Interval,
    List,
    Text,
    Other,
}

impl Kind {
    pub(crate) fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::Time32(_) | DataType::Time64(_) => Self::Time,
            DataType::Interval(_) | DataType::Duration(_) => Self::Interval,
            DataType::List(_) => Self::List,
            DataType::Decimal128(..) => Self::Decimal,
            other if other.is_integer() => Self::Integer,
            other if other.is_floating() => Self::Float,
            other if other.is_string() => Self::Text,
            _ => Self::Other,
        }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Float)
    }

    pub(crate) fn is_on_calendar(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub(crate) fn is_temporal(self) -> bool {
        self.is_on_calendar() || matches!(self, Self::Time | Self::Interval)
    }
}

pub(crate) fn item_of(list: &DataType) -> Option<&DataType> {
    if let DataType::List(item) = list { Some(item.data_type()) } else { None }
}

/// As SQL spells it.
pub(crate) fn name(data_type: &DataType) -> String {
    use DataType::{Decimal128, Float32, Int8, Int16, Int32, List};
    let name = match (data_type, Kind::of(data_type)) {
        (List(item), _) => return format!("{}[]", name(item.data_type())),
        (Decimal128(DECIMAL128_MAX_PRECISION, 0), _) => "HUGEINT",
        (Decimal128(precision, scale), _) => return format!("DECIMAL({precision},{scale})"),
        (Int8, _) => "TINYINT",
        (Int16, _) => "SMALLINT",
        (Int32, _) => "INTEGER",
        (Float32, _) => "FLOAT",
        (_, Kind::Integer) => "BIGINT",
        (_, Kind::Float) => "DOUBLE",
        (_, Kind::Text) => "VARCHAR",
        (_, Kind::Timestamp) if is_zoned(data_type) => "TIMESTAMP WITH TIME ZONE",
        (_, Kind::Other) => return data_type.to_string().to_uppercase(),
        (_, kind) => return format!("{kind:?}").to_uppercase(),
    };
    name.to_owned()
}

/// The digits before and after the point.
pub(crate) fn digits(number: &DataType) -> (i16, i16) {
    match *number {
        DataType::Decimal128(all, scale) => (i16::from(all) - i16::from(scale), scale.into()),
        _ => (20, 0),
    }
}

pub(crate) fn decimal(before: i16, after: i16) -> DataType {
    let most = i16::from(DECIMAL128_MAX_PRECISION);
    DataType::Decimal128((before + after).clamp(1, most) as u8, after.min(most) as i8)
}

/// The type that holds the values of both, if there is one.
pub(crate) fn common(first: &DataType, second: &DataType) -> Option<DataType> {
    use Kind::{
        Boolean, Date, Decimal, Float, Integer, Interval, List, Null, Text, Time, Timestamp,
    };
    if first == second {
        return Some(first.clone());
    }
    let (low, high) =
        if Kind::of(second) > Kind::of(first) { (first, second) } else { (second, first) };
    Some(match (Kind::of(low), Kind::of(high)) {
        (Null, _) | (Text, Text) | (Boolean, Integer | Float) | (Integer | Decimal, Float) => {
            high.clone()
        }
        (Integer, Integer) => DataType::Int64,
        (Integer | Decimal, Decimal) => {
            let [low, high] = [low, high].map(digits);
            decimal(low.0.max(high.0), low.1.max(high.1))
        }
        (Float, Float) => DataType::Float64,
        (Date, Date) => DataType::Date32,
        (Date | Timestamp, Timestamp) => in_microseconds(high),
        (Time, Time) => TIME,
        (Interval, Interval) => INTERVAL,
        (List, List) => DataType::new_list(common(item_of(high)?, item_of(low)?)?, true),
        _ => return None,
    })
}

/// The timestamp for a date or a timestamp. Nanoseconds would end at the years 1677 and 2262.
pub(crate) fn in_microseconds(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        _ => TIMESTAMP,
    }
}
