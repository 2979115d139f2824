//! Steps as they are written for the original's Scout, made into commands that the gate can check.

use phy_workspaces::action::Parameters;
use phy_workspaces::profile::Profile;

pub(super) const RUNTIME: &str = "ScoutRemoteTargetProxy";
const DURATION: &str = "duration_s";
/// Its server's fixed speeds.
const SPEED_M_S: f64 = 0.3;
const TURN_RAD_S: f64 = 0.5;

/// The command that its server makes of a fixed phrase.
pub(super) fn command(text: &str) -> Option<&'static str> {
    Some(match text.to_lowercase().as_str() {
        "前进" | "向前" | "go forward" => "forward",
        "后退" | "向后" | "go backward" => "backward",
        "左转" | "left" => "turn_left",
        "右转" | "right" => "turn_right",
        "停下" | "停止" | "停" => "stop",
        "走直线" | "straight" => "move_straight",
        "转角度" | "turn" => "turn_angle",
        _ => return None,
    })
}

/// Its server passes over a distance or an angle, and drives for a second whatever was asked. It does heed a duration.
pub(super) fn state_duration(profile: &Profile, command: &str, parameters: &mut Parameters) {
    let (key, per_second) = match command {
        "forward" | "backward" | "move_straight" => ("distance_m", SPEED_M_S),
        "turn_left" | "turn_right" | "turn_angle" => ("angle_deg", TURN_RAD_S.to_degrees()),
        _ => return,
    };
    let is_declared =
        profile.action(command).is_some_and(|spec| spec.parameters.iter().any(|known| known.name == key));
    let is_alone = parameters.len() == 1;
    if let Some(extent) =
        parameters.get(key).and_then(|extent| extent.as_f64()).filter(|_| is_alone && !is_declared)
    {
        *parameters = Parameters::from_iter([(DURATION.to_owned(), (extent / per_second).into())]);
    }
}
