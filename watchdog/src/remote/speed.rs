//! Reduced speed for a robot that nothing here measures. All that is known of its speed is what a command states.

use phy_workspaces::profile::{Command, jog};

use crate::Intent;

pub(super) const LINEAR: [&str; 3] = ["vx", "vy", "linear_x"];
pub(super) const ANGULAR: [&str; 2] = ["vyaw", "angular_z"];
const TURN_LIMIT_RAD_S: f64 = 0.5;

/// Why this command may not run at reduced speed.
pub fn objection(command: &Command) -> Option<String> {
    let stated = |names: &[&str]| {
        names.iter().filter_map(|name| command.number(name)).map(f64::abs).reduce(f64::hypot)
    };
    let over = |speed: f64, limit: f64, unit: &str| {
        format!(
            "{speed:.2} {unit} is over the {limit} {unit} of reduced speed; ask for less, or type :speed full"
        )
    };
    match (stated(&LINEAR), stated(&ANGULAR)) {
        (None, None) => Some(format!(
            "the speed of `{}` is unknown, so it cannot run at reduced speed; type :speed full",
            command.action_type()
        )),
        (Some(speed), _) if speed > jog::SPEED_LIMIT_M_S => Some(over(speed, jog::SPEED_LIMIT_M_S, "m/s")),
        (_, Some(turn)) if turn > TURN_LIMIT_RAD_S => Some(over(turn, TURN_LIMIT_RAD_S, "rad/s")),
        _ => None,
    }
}

/// An operator reads this before approving, so it tells of the refusal that would follow.
pub fn unknown_intent(objection: Option<String>) -> Intent {
    let refusal = objection.map(|why| format!(". It will be refused: {why}")).unwrap_or_default();
    Intent::Unknown(format!("only its server knows which way it goes{refusal}"))
}
