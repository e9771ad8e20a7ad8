//! An aggregate over a frame that rows leave. DataFusion subtracts such a row, which leaves a residue
//! of doubles, or NaN for good. Here a frame's value is merged from the states of its rows alone.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};

/// The aggregate must not depend on the order of its rows.
pub(super) fn sliding(aggregate: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::from(Sliding(aggregate)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Sliding(Arc<AggregateUDF>);

impl AggregateUDFImpl for Sliding {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(arguments)
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let aggregate = AggregateExprBuilder::new(self.0.clone(), arguments.exprs.to_vec())
            .schema(Arc::new(arguments.schema.clone()))
            .alias(arguments.name)
            .build()?;
        let newer_total = aggregate.create_accumulator()?;
        Ok(Box::new(Frame { aggregate, older: Vec::new(), newer: Vec::new(), newer_total }))
    }
}

/// A queue made of two stacks, so each row is added twice at most.
#[derive(Debug)]
struct Frame {
    aggregate: AggregateFunctionExpr,
    /// For each older row, the state of it and the older rows after it. The oldest is last.
    older: Vec<Vec<ScalarValue>>,
    /// Batches of the arguments of the newer rows.
    newer: Vec<Vec<ArrayRef>>,
    newer_total: Box<dyn Accumulator>,
}

impl Frame {
    fn move_newer_to_older(&mut self) -> Result<()> {
        let mut total = self.aggregate.create_accumulator()?;
        while let Some(batch) = self.newer.pop() {
            for row in (0..batch[0].len()).rev() {
                total.update_batch(&Vec::from_iter(batch.iter().map(|it| it.slice(row, 1))))?;
                self.older.push(total.state()?);
            }
        }
        self.newer_total = self.aggregate.create_accumulator()?;
        Ok(())
    }

    fn total(&mut self) -> Result<Box<dyn Accumulator>> {
        let mut total = self.aggregate.create_accumulator()?;
        let newer = self.newer_total.state()?;
        for state in self.older.last().into_iter().chain([&newer]) {
            let arrays = state.iter().map(ScalarValue::to_array).collect::<Result<Vec<_>>>()?;
            total.merge_batch(&arrays)?;
        }
        Ok(total)
    }
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.newer.push(values.to_vec());
        self.newer_total.update_batch(values)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in 0..values[0].len() {
            if self.older.is_empty() {
                self.move_newer_to_older()?;
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.total()?.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.total()?.state()
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        datafusion::common::internal_err!("a window's frame is never merged")
    }

    fn size(&self) -> usize {
        size_of_val(self) + (self.older.len() + self.newer.len()) * self.newer_total.size()
    }
}
