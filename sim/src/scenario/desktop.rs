//! The world of PhyAgentOS's `simulation` driver: one arm over a table, with the objects of ENVIRONMENT.md.

use phy_workspaces::Problem;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::control::Speed;
use phy_workspaces::files::environment::ListedObject;
use phy_workspaces::geometry::{Bounds, Point, Pose};
use phy_workspaces::text::excerpt;

use super::{Kind, MAX_ENTRIES, ObjectSpec, RobotSpec, Scenario};
use crate::robot::DESK_ARM;

const ITEM_M: f64 = 0.04;
const COLORS: [(&str, Rgb); 8] = [
    ("red", [204, 52, 48]),
    ("green", [70, 160, 76]),
    ("blue", [56, 104, 204]),
    ("yellow", [232, 204, 60]),
    ("orange", [236, 140, 44]),
    ("purple", [132, 72, 172]),
    ("white", [236, 236, 236]),
    ("black", [36, 36, 36]),
];

impl Scenario {
    /// A world with no goals. The positions of `listed` are in centimetres, as the arm's profile declares.
    pub fn desktop(robot_id: &str, listed: &[(String, ListedObject)]) -> Result<Self, Problem> {
        if listed.len() > MAX_ENTRIES {
            return Err(Problem::new(format!("there are more than {MAX_ENTRIES} objects")));
        }
        let room = Bounds { min: Point::new(-3.0, -3.0, 0.0), max: Point::new(3.0, 3.0, 2.5) };
        let workspace = Bounds { min: Point::new(-0.5, -0.5, 0.0), max: Point::new(0.5, 0.5, 0.3) };
        let profile = DESK_ARM.profile(robot_id, DESK_ARM.limits(workspace));
        let table = ObjectSpec::plain("table", Kind::Table, Point::default(), Point::new(0.8, 0.8, 0.0));
        let mut objects = vec![table];
        for (name, object) in listed.iter().filter(|(name, _)| name != "table") {
            let place = object.position.unwrap_or_default().scaled(1.0 / profile.length_unit.per_metre());
            if !room.grown(-ITEM_M).covers(place) || place.z > room.max.z {
                let problem = Problem::new(format!("object `{}` is more than 3 m away", excerpt(name)));
                return Err(problem.remedy("positions are in centimetres, from the middle of the table"));
            }
            let mut item = ObjectSpec::plain(
                name,
                Kind::Item,
                place.with_z(place.z.max(0.0)),
                Point::new(ITEM_M, ITEM_M, ITEM_M),
            );
            item.class = object.class.clone().unwrap_or(item.class);
            let named = COLORS
                .iter()
                .find(|(name, _)| object.color.as_ref().is_some_and(|c| c.eq_ignore_ascii_case(name)));
            item.color = named.map_or(item.color, |(_, color)| *color);
            objects.push(item);
        }
        Ok(Self {
            name: "simulation".to_owned(),
            instruction: String::new(),
            seed: 0,
            speed: Speed::Times(1.0),
            text: String::new(),
            goals: Vec::new(),
            origin: super::Origin::Own,
            perception: super::Perception::Ideal,
            follows_environment: true,
            room,
            robots: vec![RobotSpec { model: DESK_ARM.clone(), pose: Pose::new(-0.9, 0.0, 0.0), profile }],
            objects,
            faults: Vec::new(),
            goal_lines: Vec::new(),
            warnings: Vec::new(),
        })
    }
}
