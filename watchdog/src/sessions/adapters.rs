//! From a target's own observation to the keys `image`, `wrist_image` and `state`, and on to a policy's.

use std::collections::BTreeMap;

use phy_hal::target::{Array, Frame};
use phy_workspaces::runtime::{Channel, Size, Skill};

/// These change nothing: their targets have the usual keys, or no observation at all.
pub(super) const PLAIN: [&str; 5] =
    ["identity", "dummy_sim_adapter", "go2_builtin_adapter", "g1_builtin_adapter", "scout_adapter"];
/// The first takes a state of any length. The others are the original's, for a state of eight numbers.
pub(super) const FOR_POLICIES: [&str; 3] = ["openpi_adapter", "openpi_pi05_adapter", "dummy_openpi_adapter"];

pub(super) fn libero(mut frame: Frame) -> Result<Frame, String> {
    let numbers = |key: &str, count: usize| {
        let found = frame.get(key).and_then(Array::numbers).filter(|numbers| numbers.len() == count);
        found.ok_or_else(|| format!("`{key}` must hold {count} numbers"))
    };
    let (position, quaternion, fingers) =
        (numbers("robot0_eef_pos", 3)?, numbers("robot0_eef_quat", 4)?, numbers("robot0_gripper_qpos", 2)?);
    let sine = quaternion[..3].iter().fold(0.0, |length, part| part.hypot(length));
    let scale = if sine < 1e-8 { 0.0 } else { 2.0 * sine.atan2(quaternion[3]) / sine };
    let turn: Vec<f64> = quaternion[..3].iter().map(|part| part * scale).collect();
    frame.insert("state".to_owned(), Array::vector(&[position, turn, fingers].concat()));
    for (usual, own) in [
        ("image", "agentview_image"),
        ("wrist_image", "robot0_eye_in_hand_image"),
        ("eef_mat", "robot0_eef_mat"),
    ] {
        let array = frame.get(own).cloned();
        frame.extend(array.map(|array| (usual.to_owned(), array)));
    }
    Ok(frame)
}

/// What a policy is sent, by its own keys.
pub(super) struct Inputs(pub BTreeMap<String, Channel>);

impl Inputs {
    /// `needed` is what the policy itself asks for.
    pub fn of(skill: &Skill, adapter: &str, needed: &[&str]) -> Self {
        let contract = &skill.input_contract;
        let is_unstated = contract.images.is_empty()
            && contract.state.is_none()
            && contract.inputs.is_empty()
            && needed.is_empty();
        let (images, state) = match is_unstated {
            true => (
                vec!["observation/image".to_owned(), "observation/wrist_image".to_owned()],
                Some("observation/state".to_owned()),
            ),
            false => (contract.images.clone(), contract.state.clone()),
        };
        let image = Channel { dtype: Some("uint8".into()), layout: Some("hwc".into()), ..Channel::default() };
        let length = if adapter == FOR_POLICIES[0] { Size::Any("N".to_owned()) } else { Size::Fixed(8) };
        let vector =
            Channel { dtype: Some("float32".into()), shape: Some(vec![length]), ..Channel::default() };
        let usual = images.into_iter().map(|key| (key, image.clone())).chain(state.map(|key| (key, vector)));
        let asked = needed.iter().map(|key| ((*key).to_owned(), Channel::default()));
        let mut inputs: BTreeMap<String, Channel> =
            asked.chain(usual).chain(contract.inputs.clone()).collect();
        for (key, channel) in &mut inputs {
            channel.from.get_or_insert_with(|| key.strip_prefix("observation/").unwrap_or(key).to_owned());
        }
        Self(inputs)
    }

    /// Every observation is checked, since a target may change its mind after preflight.
    pub fn take(&self, frame: &Frame) -> Result<Frame, String> {
        let input = |(key, channel): (&String, &Channel)| {
            let from = channel.from.as_deref().unwrap_or(key);
            let array = frame.get(from).ok_or_else(|| format!("the observation has no `{from}`"))?;
            match mismatches(channel, array).first() {
                Some((what, expected, found)) => {
                    Err(format!("the {what} of `{from}` is {found}, not {expected}"))
                }
                None => Ok((key.clone(), array.clone())),
            }
        };
        self.0.iter().map(input).collect()
    }
}

/// Each as what differs, what was expected and what was found.
pub(super) fn mismatches(channel: &Channel, array: &Array) -> Vec<(&'static str, String, String)> {
    let (shape, mut found) = (array.shape(), Vec::new());
    if let Some(dtype) = channel.dtype.as_deref().filter(|dtype| *dtype != array.dtype()) {
        found.push(("dtype", dtype.to_owned(), array.dtype()));
    }
    let fits = |sizes: &[Size]| {
        sizes.len() == shape.len()
            && sizes
                .iter()
                .zip(shape)
                .all(|(size, length)| matches!(size, Size::Any(_)) || *size == Size::Fixed(*length))
    };
    if let Some(sizes) = channel.shape.as_ref().filter(|sizes| !fits(sizes)) {
        found.push((
            "shape",
            format!("[{}]", sizes.iter().map(Size::to_string).collect::<Vec<_>>().join(", ")),
            format!("{shape:?}"),
        ));
    }
    match (channel.layout.as_deref(), shape) {
        (None, _) | (Some("hwc"), [_, _, 3]) | (Some("chw"), [3, _, _]) => {}
        (Some(layout), _) => {
            found.push(("layout", format!("{} with 3 channels", layout.to_uppercase()), format!("{shape:?}")))
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libero_s_quaternion_becomes_an_axis_angle_in_the_state() {
        let (sine, cosine) = 0.25f64.sin_cos();
        let own = [
            ("robot0_eef_pos", &[1.0, 2.0, 3.0][..]),
            ("robot0_eef_quat", &[0.0, sine, 0.0, cosine]),
            ("robot0_gripper_qpos", &[0.5, -0.5]),
        ];
        let frame: Frame = own.map(|(key, numbers)| (key.to_owned(), Array::vector(numbers))).into();
        let state = libero(frame).unwrap()["state"].numbers().unwrap();
        assert!(
            state
                .iter()
                .zip([1.0, 2.0, 3.0, 0.0, 0.5, 0.0, 0.5, -0.5])
                .all(|(found, wanted)| (found - wanted).abs() < 1e-6),
            "{state:?}"
        );
        assert!(libero(Frame::new()).unwrap_err().contains("robot0_eef_pos"));
    }
}
