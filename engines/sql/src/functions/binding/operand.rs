//! An expression with its type, and its conversion to another.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit};

use crate::errors::refusal;
use crate::functions::kernel::Kernel;
use crate::functions::values::casts::{self, Misfit};
use crate::functions::values::kinds::{self, Kind};

#[derive(Clone)]
pub(crate) struct Operand {
    pub(crate) expr: Expr,
    pub(crate) data_type: DataType,
}

impl Operand {
    pub(crate) fn new(expr: Expr, schema: &DFSchema) -> Result<Self> {
        // The key of a join with USING is in both tables, and DataFusion picks one later.
        let in_first_table = |part: Expr| {
            if let Expr::Column(Column { relation: None, name, .. }) = &part
                && let Some(found) = schema.columns_with_unqualified_name(name).into_iter().next()
            {
                return Ok(Transformed::yes(Expr::Column(found)));
            }
            Ok(Transformed::no(part))
        };
        let data_type = expr
            .get_type(schema)
            .or_else(|_| expr.clone().transform_up(in_first_table)?.data.get_type(schema))?;
        Ok(Self { expr, data_type })
    }

    pub(crate) fn kind(&self) -> Kind {
        Kind::of(&self.data_type)
    }

    pub(crate) fn literal(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    /// Text in quotes has whichever type its place needs, as in `day > '2031-01-05'`.
    pub(crate) fn quoted(&self) -> Option<&str> {
        self.literal()?.try_as_str()?
    }

    /// A conversion that the query does not spell out.
    pub(crate) fn to(&self, to: &DataType) -> Result<Expr> {
        if self.data_type == *to || self.kind() == Kind::Text && to.is_string() {
            return Ok(self.expr.clone());
        }
        if self.literal().is_none() && casts::is_plain(&self.data_type, to) {
            casts::check(&self.data_type, to)?;
            return Ok(cast(self.expr.clone(), to.clone()));
        }
        self.cast(to, Misfit::Error)
    }

    /// It is a function, since DataFusion takes `sum(x)` and `sum(cast(x …))` for the same column.
    pub(crate) fn cast(&self, to: &DataType, misfit: Misfit) -> Result<Expr> {
        casts::check(&self.data_type, to)?;
        if let Some(value) = self.literal() {
            let mut value = value.to_array()?;
            if self.kind() == Kind::Decimal && Kind::of(to) == Kind::Float {
                // Its digits give the nearest float, which a division may miss.
                value = casts::cast(&value, &DataType::Utf8, misfit)?;
            }
            return ScalarValue::try_from_array(&casts::cast(&value, to, misfit)?, 0).map(lit);
        }
        let verb = if misfit == Misfit::Null { "try_as" } else { "as" };
        let name = format!("{verb}_{}", kinds::name(to).to_lowercase());
        let wanted = to.clone();
        let kernel =
            Kernel::of_arrays(name, to.clone(), move |it| casts::cast(&it[0], &wanted, misfit));
        let is_plain = misfit == Misfit::Error && casts::is_plain(&self.data_type, to);
        Ok(kernel.with_plain_cast(is_plain).call([self.expr.clone()]))
    }
}

/// The type in which values are compared, or stand in for each other. It is `None` for structs and
/// the like, which are left to DataFusion.
pub(crate) fn common_type(operands: &[Operand]) -> Result<Option<DataType>> {
    if operands.iter().any(|operand| operand.kind() == Kind::Other) {
        return Ok(None);
    }
    let mut typed = Vec::from_iter(operands.iter().filter(|operand| operand.quoted().is_none()));
    // Of two timestamps the first gives its zone, and a column is best left as it is stored.
    typed.sort_by_key(|operand| !operand.expr.any_column_refs());
    let mut common = DataType::Null;
    for Operand { data_type, .. } in &typed {
        common = kinds::common(&common, data_type).ok_or_else(|| {
            refusal(
                format!("{} and {} cannot be mixed", kinds::name(&common), kinds::name(data_type)),
                "cast one of them, as in x::text or try_cast(x as double)",
            )
        })?;
    }
    let is_quoted = common == DataType::Null && typed.len() < operands.len();
    Ok(Some(if is_quoted { DataType::Utf8 } else { common }))
}

pub(crate) fn unified(operands: &[Operand]) -> Result<Vec<Expr>> {
    match common_type(operands)? {
        Some(common) => operands.iter().map(|operand| operand.to(&common)).collect(),
        None => Ok(operands.iter().map(|operand| operand.expr.clone()).collect()),
    }
}

/// `0.5` is a decimal, and DataFusion's own functions expect a float there.
pub(crate) fn float_if_decimal(expr: Expr) -> Expr {
    match expr.as_literal().map(ScalarValue::data_type) {
        Some(data_type @ DataType::Decimal128(..)) => {
            let operand = Operand { expr, data_type };
            operand.to(&DataType::Float64).unwrap_or(operand.expr)
        }
        _ => expr,
    }
}
