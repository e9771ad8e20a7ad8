//! What a question asks for, once it has been checked.

use std::time::SystemTime;

use crisol_core::Context;
use crisol_fusion::Parcel;
use crisol_messages::{Result, codec};
use serde::{Deserialize, Serialize};

use crate::area::{Area, Place, Places};
use crate::places;
use crate::request::PointOptions;
use crate::sphere::Distance;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Goal {
    Nearest(usize),
    Circle(Distance),
    Box([f64; 4]),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub(crate) goal: Goal,
    pub(crate) places: Parcel,
    /// Rows say which place they answer, by its number and perhaps its name.
    pub(crate) is_numbered: bool,
    pub(crate) is_named: bool,
    pub(crate) condition: Option<String>,
    pub(crate) now: SystemTime,
    pub(crate) by: Option<String>,
    pub(crate) limit: Option<u64>,
}

impl Spec {
    pub(crate) fn new(mut area: Area, options: &PointOptions, context: &Context) -> Result<Self> {
        let (condition, by) = (options.condition.clone(), options.by.clone());
        let limit = options.limit;
        if let Some(places) = area.places_mut()
            && let Places::Uploaded(blob) = *places
        {
            *places = Places::Many(codec::decode(&context.blobs.get(blob)?)?);
        }
        places::check(&area)?;
        let (goal, places) = match area {
            // All of a table needs no seeking, and can then be of any size.
            Area::Nearest { places, k } if k >= context.manifest()?.rows() => {
                (Goal::Circle(Distance::ANY), Some(places))
            }
            Area::Nearest { places, k } => (Goal::Nearest(k as usize), Some(places)),
            Area::Circle { places, radius_km } => {
                (Goal::Circle(Distance::of_km(radius_km)), Some(places))
            }
            Area::Box(edges) => (Goal::Box(edges), None),
        };
        let (is_numbered, places) = match places {
            Some(Places::One(at)) => (false, vec![Place { at, name: None }]),
            Some(Places::Many(places)) => (true, places),
            _ => (false, Vec::new()),
        };
        let is_named = places.iter().any(|place| place.name.is_some());
        let places = Parcel::of(&places, context.blobs.as_ref())?;
        Ok(Self {
            goal,
            places,
            is_numbered,
            is_named,
            condition,
            now: SystemTime::now(),
            by,
            limit,
        })
    }

    pub(crate) fn k(&self) -> Option<usize> {
        if let Goal::Nearest(k) = self.goal { Some(k) } else { None }
    }
}
