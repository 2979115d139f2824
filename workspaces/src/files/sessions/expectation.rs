//! An item of `expect`: what an observation must show for a session to succeed.

use std::collections::BTreeMap;

use serde::Deserialize;

/// An observation's small arrays, by key.
pub type Numbers = BTreeMap<String, Vec<f64>>;

/// The observation's `key` must lie no further than `within` from `near`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub key: String,
    pub near: Near,
    pub within: f64,
    /// It is added to `near`.
    offset: Option<Vec<f64>>,
    /// Each place's difference counts this many times.
    scale: Option<Vec<f64>>,
    /// The places that count, if not all do.
    axes: Option<Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "`near` must be a list of numbers, or a key of the observation")]
pub enum Near {
    Numbers(Vec<f64>),
    Key(String),
}

impl std::fmt::Display for Near {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Numbers(numbers) => write!(f, "{numbers:?}"),
            Self::Key(key) => write!(f, "`{key}`"),
        }
    }
}

impl Expectation {
    /// Those of the observation that it reads.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let other = if let Near::Key(key) = &self.near { Some(key.as_str()) } else { None };
        [self.key.as_str()].into_iter().chain(other)
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let axes = self.axes.as_deref();
        match &self.near {
            _ if !(self.within > 0.0 && self.within.is_finite()) => Err("each `expect` has `within` above 0"),
            Near::Numbers(numbers) if numbers.is_empty() => {
                Err("each `expect` has numbers or a key in `near`")
            }
            Near::Key(key) if *key == self.key => {
                Err("an `expect` whose `near` is its own `key` always holds")
            }
            _ if axes
                .is_some_and(|it| it.is_empty() || (1..it.len()).any(|at| it[..at].contains(&it[at]))) =>
            {
                Err("`axes` names at least one place, and each only once")
            }
            _ if self.scale.iter().flatten().any(|times| !(*times > 0.0 && times.is_finite())) => {
                Err("each number of `scale` is above 0")
            }
            _ => Ok(()),
        }
    }

    /// Or why this observation cannot tell.
    pub fn distance(&self, seen: &Numbers) -> Result<f64, String> {
        let read = |key: &str| seen.get(key).ok_or_else(|| format!("there are no numbers under `{key}`"));
        let (own, near) = match &self.near {
            Near::Numbers(numbers) => (read(&self.key)?, numbers),
            Near::Key(key) => (read(&self.key)?, read(key)?),
        };
        let lists = [("near", Some(near)), ("offset", self.offset.as_ref()), ("scale", self.scale.as_ref())];
        let mut lengths = lists.into_iter().filter_map(|(name, list)| Some((name, list?)));
        if let Some((name, other)) = lengths.find(|(_, other)| other.len() != own.len() || own.is_empty()) {
            return Err(format!(
                "`{}` has {} numbers, and `{name}` has {}",
                self.key,
                own.len(),
                other.len()
            ));
        }
        let axes = self.axes.clone().unwrap_or_else(|| (0..own.len()).collect());
        let distance = axes.into_iter().try_fold(0.0, |length: f64, axis| {
            let at = own
                .get(axis)
                .ok_or_else(|| format!("`{}` has no axis {axis}; they count from 0", self.key))?;
            let apart = at - near[axis] - self.offset.as_ref().map_or(0.0, |it| it[axis]);
            Ok::<_, String>(length.hypot(apart * self.scale.as_ref().map_or(1.0, |it| it[axis])))
        })?;
        distance.is_finite().then_some(distance).ok_or_else(|| "a number is not finite".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::text::yaml::Node;

    fn read(more: &str) -> Result<Expectation, String> {
        let node = Node::parse(&format!("{{key: at, {more}}}"), 1).map_err(|it| it.to_string())?;
        let expected: Expectation = node.typed().map_err(|it| it.to_string())?;
        expected.check().map(|()| expected).map_err(str::to_owned)
    }

    #[test]
    fn a_distance_is_to_numbers_or_to_another_key_and_on_the_axes_named() {
        let seen = Numbers::from([("at".into(), vec![3.0, 4.0, 12.0]), ("goal".into(), vec![0.0; 3])]);
        let distance = |more: &str| read(&format!("within: 1, {more}")).and_then(|it| it.distance(&seen));
        assert_eq!(distance("near: [3, 4, 10]"), Ok(2.0));
        assert_eq!(distance("near: goal"), Ok(13.0));
        assert_eq!(distance("near: goal, axes: [0, 1]"), Ok(5.0));
        assert_eq!(distance("near: goal, axes: [2], offset: [0, 0, 11]"), Ok(1.0));
        assert_eq!(distance("near: goal, axes: [0, 1], scale: [2, 2, 9]"), Ok(10.0));
        for (more, why) in [
            ("near: goal, scale: [1, 1]", "`scale` has 2"),
            ("near: goal, scale: [1, 0, 1]", "above 0"),
            ("near: gaol", "no numbers under `gaol`"),
            ("near: at", "always holds"),
            ("near: [1, 2]", "`near` has 2"),
            ("near: {x: 1}", "a list of numbers, or a key"),
            ("near: goal, offset: [1]", "`offset` has 1"),
            ("near: goal, axes: [3]", "no axis 3"),
            ("near: goal, axes: []", "at least one"),
            ("near: goal, axes: [1, 1]", "only once"),
        ] {
            assert!(distance(more).is_err_and(|said| said.contains(why)), "{more}: {:?}", distance(more));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_distance_is_finite_and_fewer_axes_never_make_it_longer(
            [at, goal] in prop::array::uniform2(prop::collection::vec(prop_oneof![9 => -1.0..1.0, 1 => prop::num::f64::ANY], 1..4)),
            axes in prop::collection::btree_set(0..4usize, 1..3),
        ) {
            let seen = Numbers::from([("at".into(), at), ("goal".into(), goal)]);
            let [all, some] = [String::new(), format!("axes: {:?}", Vec::from_iter(axes))]
                .map(|axes| read(&format!("near: goal, within: 1, {axes}")).unwrap().distance(&seen).ok());
            prop_assert!(all.iter().chain(&some).all(|it| it.is_finite() && *it >= 0.0));
            prop_assert!(all.zip(some).is_none_or(|(all, some)| some <= all * (1.0 + 1e-12)));
        }
    }
}
