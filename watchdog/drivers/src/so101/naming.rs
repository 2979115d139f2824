//! A robot file's `[detector]`, which finds things by their names in the arm's pictures.

use phy_perception::plane::Named;
use phy_perception::{Declared, Image, Tracker};
use phy_watchdog::finder::{self, Finder, Found, doubt_of, ref_of};
use phy_workspaces::Problem;
use phy_workspaces::text::toml::Table;
use phy_workspaces::text::{excerpt, is_plain_id};

#[derive(Clone)]
pub(super) struct Naming {
    refs: Vec<String>,
    /// A token that is not set must not keep an arm from being parked, so it is only a warning at each look.
    finder: Result<Finder, String>,
}

impl Naming {
    pub fn read(written: finder::Written, table: Table<'_>, robot: &str) -> Result<Self, Problem> {
        let refs = Vec::from_iter(written.names.iter().map(|name| ref_of(name)));
        if let Some(id) = refs.iter().find(|id| !is_plain_id(id) || *id == robot) {
            let problem = table.problem("names", format!("`{}` cannot be a ref", excerpt(id)));
            return Err(problem.remedy("use letters, digits and spaces, and not the arm's id"));
        }
        let finder = match Finder::new(written) {
            Ok(finder) => Ok(finder),
            Err((finder::TOKEN_KEY, why)) => Err(format!("the detector has no token: {why}")),
            Err((key, why)) => {
                return Err(table.problem(key, format!("the detector's `{key}` is wrong")).remedy(why));
            }
        };
        Ok(Self { refs, finder })
    }

    /// Each thing that the camera does not know by its own means, with its box if there is just one. If the detector
    /// fails, none has a box, and this says why.
    pub fn find(
        &self,
        image: &Image,
        catalogue: &[Declared],
        tracker: &Tracker,
        is_called_off: &dyn Fn() -> bool,
    ) -> (Vec<Named>, Option<String>) {
        let carried = tracker.carried();
        let is_sought = |id: &&String| {
            let is_loose = tracker.get(id).is_none_or(|it| !it.node.fixed && it.showing.is_none());
            is_loose && !carried.contains(id) && catalogue.iter().all(|it| it.id() != *id)
        };
        let sought = Vec::from_iter(self.refs.iter().filter(is_sought));
        if sought.is_empty() {
            return (Vec::new(), None);
        }
        let (pixels, size) = (image.pixels.as_flattened(), [image.camera.width, image.camera.height]);
        let answer = self
            .finder
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|it| it.find(pixels, size, || !is_called_off()));
        let found = answer.as_deref().unwrap_or_default();
        let boxes = Vec::from_iter(found.iter().map(|it| (it.name.as_str(), Some(it.corners))));
        let named = |id: &String| {
            let is_it =
                |(index, it): &(usize, &Found)| ref_of(&it.name) == *id && doubt_of(*index, &boxes).is_none();
            let edges =
                found.iter().enumerate().find(is_it).map(|(_, it)| it.corners.map(|edge| edge as f32));
            Named {
                id: id.clone(),
                corners: edges.map(|[left, top, right, bottom]| [[left, top], [right, bottom]]),
            }
        };
        (sought.into_iter().map(named).collect(), answer.err())
    }
}
