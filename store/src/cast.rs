//! Changing a column's type. Arrow's casts take minutes to build, and only tables need them.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use crisol_messages::{Error, Result};

/// A value that does not fit is an error, never a null. Anything can become text.
pub fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    let cast = || match array.data_type() {
        from if *to == DataType::Utf8 && from.is_nested() => {
            let written = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("null"))?;
            let text = |row| array.is_valid(row).then(|| written.value(row).to_string());
            Ok(Arc::new((0..array.len()).map(text).collect::<StringArray>()) as ArrayRef)
        }
        _ => cast_with_options(array, to, &options),
    };
    cast().map_err(|cause| Error::bad_input(cause.to_string()))
}
