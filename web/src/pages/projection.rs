//! From degrees to the coordinates of a plot that needs no map.

use crisol_messages::points::Degrees;

use crate::language::Texts;

const SIZE: [f64; 2] = [720.0, 440.0];
const MARGIN: f64 = 36.0;

/// A degree of longitude is drawn as long as it is at the middle latitude.
pub(super) struct Projection {
    middle: Degrees,
    narrowing: f64,
    scale: f64,
}

impl Projection {
    /// `None` if there is no point.
    pub(super) fn around(points: impl Iterator<Item = Degrees> + Clone) -> Option<Self> {
        let all = |axis: usize| points.clone().map(move |at| at[axis]);
        let [south, west] = [all(0).reduce(f64::min)?, all(1).reduce(f64::min)?];
        let [north, east] = [all(0).reduce(f64::max)?, all(1).reduce(f64::max)?];
        let middle = [south.midpoint(north), west.midpoint(east)];
        let narrowing = middle[0].to_radians().cos().max(0.1);
        let [width, height] = SIZE.map(|size| size - 2.0 * MARGIN);
        let scale =
            (width / ((east - west) * narrowing).max(1e-3)).min(height / (north - south).max(1e-3));
        Some(Self { middle, narrowing, scale })
    }

    pub(super) fn place(&self, [lat, lon]: Degrees) -> [String; 2] {
        let Self { middle, narrowing, scale } = self;
        let x = SIZE[0] / 2.0 + (lon - middle[1]) * narrowing * scale;
        [x, SIZE[1] / 2.0 - (lat - middle[0]) * scale].map(|it| format!("{it:.0}"))
    }

    /// The labels of the plot's north, south, west and east.
    pub(super) fn edges(&self, t: &Texts) -> [String; 4] {
        let Self { middle, narrowing, scale } = self;
        let [up, across] = [SIZE[1] / 2.0 / scale, SIZE[0] / 2.0 / scale / narrowing];
        let [north, south] = [middle[0] + up, middle[0] - up].map(|lat| lat.clamp(-90.0, 90.0));
        let edges = [north, south, middle[1] - across, middle[1] + across];
        edges.map(|degrees| t.number(format!("{degrees:.2}")) + "°")
    }
}
