//! What a question asks for, once it has been checked.

use std::time::SystemTime;

use crisol_core::Context;
use crisol_fusion::{Parcel, Tally};
use crisol_messages::{Column, Error, Result, Warning};
use serde::{Deserialize, Serialize};

use crate::area::{Area, Places};
use crate::geojson_areas::Areas;
use crate::places::{self, Target, Targets};
use crate::request::PointOptions;
use crate::sphere::Distance;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Goal {
    /// So many rows, at most so far away.
    Nearest(usize, Distance),
    Circle(Distance),
    Box([f64; 4]),
    /// With the parts of the areas, and perhaps their geometries for the answer.
    Areas(Parcel, Option<Parcel>),
}

impl Goal {
    /// How far from its place a row may be.
    pub(crate) fn reach(&self) -> Distance {
        match self {
            Self::Nearest(_, farthest) | Self::Circle(farthest) => *farthest,
            Self::Box(_) | Self::Areas(..) => Distance::ANY,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub(crate) goal: Goal,
    /// The places or the areas.
    pub(crate) targets: Parcel,
    /// See [`Targets`]. One place, or a box, has none.
    pub(crate) naming: Vec<Column>,
    pub(crate) carried: Vec<Column>,
    pub(crate) condition: Option<String>,
    pub(crate) now: SystemTime,
    pub(crate) by: Option<String>,
    pub(crate) limit: Option<u64>,
}

fn targets_of(places: Places, with: &[String], context: &Context) -> Result<Targets> {
    match places {
        Places::One(at) => {
            Ok(Targets { all: vec![Target { at, tags: Vec::new() }], ..Targets::default() })
        }
        Places::Many(places) => Targets::listed(places.take(context.blobs.as_ref())?, with),
        Places::Stored(name) => {
            let pinned = context.datasets.iter().find(|dataset| *dataset.name() == name);
            Targets::stored(pinned.ok_or_else(|| Error::internal("no queries are pinned"))?, with)
        }
    }
}

impl Spec {
    /// Also gives what is to be said of the places or the areas.
    pub(crate) fn new(
        area: Area,
        options: &PointOptions,
        context: &Context,
    ) -> Result<(Self, Tally)> {
        let PointOptions { condition, by, with, limit, .. } = options;
        let (blobs, rows, mut tally) =
            (context.blobs.as_ref(), context.manifest()?.rows(), Tally::default());
        places::check(&area)?;
        let (goal, targets) = match area {
            // All of a table needs no seeking, and can then be of any size.
            Area::Nearest { places, k, max_km: None } if k >= rows => {
                (Goal::Circle(Distance::ANY), targets_of(places, with, context)?)
            }
            Area::Nearest { places, k, max_km } => {
                let farthest = max_km.map_or(Distance::ANY, Distance::of_km);
                (
                    Goal::Nearest(k.min(rows.max(1)) as usize, farthest),
                    targets_of(places, with, context)?,
                )
            }
            Area::Circle { places, radius_km } => {
                (Goal::Circle(Distance::of_km(radius_km)), targets_of(places, with, context)?)
            }
            Area::Box(edges) => (Goal::Box(edges), Targets::default()),
            Area::Shapes { geojson, name, is_drawn } => {
                let areas = Areas::read(&geojson.take(blobs)?, name.as_deref(), with)?;
                let is_drawn = is_drawn && by.is_some();
                let drawn = is_drawn.then(|| Parcel::of(&areas.geometries(), blobs)).transpose()?;
                tally.warnings.extend(areas.warnings);
                (Goal::Areas(Parcel::of(&areas.parts, blobs)?, drawn), areas.targets)
            }
        };
        let Targets { naming, carried, all, unplaced } = targets;
        if naming.is_empty() && !with.is_empty() {
            return Err(Error::bad_request("--with carries columns of --queries or --area")
                .hint("leave it out: each row has all of its own columns"));
        }
        if unplaced > 0 {
            let message = format!(
                "{unplaced} of the {} queries have no latitude or longitude, and were passed over",
                unplaced + all.len()
            );
            tally.warnings.insert(Warning::new("queries_without_point", message));
            tally.count("queries_without_point", unplaced as u64);
        }
        let (targets, now) = (Parcel::of(&all, blobs)?, SystemTime::now());
        let (condition, by, limit) = (condition.clone(), by.clone(), *limit);
        Ok((Self { goal, targets, naming, carried, condition, now, by, limit }, tally))
    }
}
