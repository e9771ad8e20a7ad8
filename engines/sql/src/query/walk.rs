//! Walking a query's tree.
//!
//! The parser's walk is generic, and each type of visitor would add over half a megabyte of code. So
//! all visitors go through these few.

use std::ops::ControlFlow;

use crisol_messages::Error;
use datafusion::sql::sqlparser::ast::{
    self, Expr, Ident, Query, Select, TableFactor, Visit, VisitMut,
};

/// Defines a trait with some of the parser's hooks, and has the parser call any of its types alike.
macro_rules! hooks {
    ($name:ident as $theirs:ty { $($hook:ident($node:ty),)* }) => {
        pub(crate) trait $name {
            $(fn $hook(&mut self, _: $node) -> ControlFlow<Error> {
                ControlFlow::Continue(())
            })*
        }

        impl $theirs for &mut dyn $name {
            type Break = Error;

            $(fn $hook(&mut self, node: $node) -> ControlFlow<Error> {
                (**self).$hook(node)
            })*
        }
    };
}

hooks!(Inspector as ast::Visitor {
    pre_visit_query(&Query),
    post_visit_query(&Query),
    pre_visit_select(&Select),
    pre_visit_table_factor(&TableFactor),
    pre_visit_expr(&Expr),
    post_visit_expr(&Expr),
});

hooks!(Editor as ast::VisitorMut {
    pre_visit_query(&mut Query),
    post_visit_query(&mut Query),
    pre_visit_select(&mut Select),
    post_visit_table_factor(&mut TableFactor),
    pre_visit_expr(&mut Expr),
    post_visit_expr(&mut Expr),
    pre_visit_ident(&mut Ident),
});

pub(crate) fn inspect(tree: &impl Visit, mut inspector: &mut dyn Inspector) -> ControlFlow<Error> {
    tree.visit(&mut inspector)
}

pub(crate) fn edit(tree: &mut impl VisitMut, mut editor: &mut dyn Editor) -> ControlFlow<Error> {
    tree.visit(&mut editor)
}

pub(crate) fn visit_expressions(
    tree: &impl Visit,
    mut visit: impl FnMut(&Expr) -> ControlFlow<()>,
) -> ControlFlow<()> {
    ast::visit_expressions(tree, &mut visit as &mut dyn FnMut(&Expr) -> ControlFlow<()>)
}
