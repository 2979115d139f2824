//! The gate for a stream's chunks. The stream itself has passed as one action; each chunk is checked here, on
//! the driver's thread, as the last thing before the driver gets it. Nothing is changed to make it fit.

use phy_hal::target::{ActionSpace, Chunk, Fault, Limit};

pub(crate) fn admit(space: &ActionSpace, chunk: &Chunk) -> Result<(), Fault> {
    let (rows, width) = (chunk.rows().len(), space.components.len());
    if chunk.width() != width || rows > space.max_rows {
        return Err(Limit::Shape.refusal(format!(
            "the chunk has the shape [{rows}, {}], and the target takes [1 to {}, {width}]",
            chunk.width(),
            space.max_rows
        )));
    }
    for (index, row) in chunk.rows().iter().enumerate() {
        let named = || space.components.iter().zip(row);
        // What was just within a limit may have been rounded past it on its way through 32 bits.
        let is_within = |value: f64, min: f64, max: f64| {
            value.is_finite() && (min as f32..=max as f32).contains(&(value as f32))
        };
        if let Some((component, value)) = named().find(|(component, value)| {
            !(component.is_position || is_within(**value, component.min, component.max))
                || !(**value as f32).is_finite()
        }) {
            let (limit, range) = if value.is_finite() {
                (Limit::Range, format!("outside {:?} to {:?}", component.min as f32, component.max as f32))
            } else {
                (Limit::Shape, "not a finite number".to_owned())
            };
            return Err(limit.refusal(format!("`{}` is {value:?} in row {index}, {range}", component.name)));
        }
        let steps = [
            (ActionSpace::TRANSLATION, space.max_translation_m, "m"),
            (ActionSpace::ROTATION, space.max_rotation_rad, "rad"),
        ];
        for (names, most, unit) in steps {
            let length = named()
                .filter(|(component, _)| names.contains(&component.name.as_str()))
                .fold(0.0, |length, (_, value)| value.hypot(length));
            if let Some(most) = most.filter(|most| !is_within(length, 0.0, *most * (1.0 + 1e-6))) {
                return Err(Limit::Step
                    .refusal(format!("row {index} is a step of {length:.4} {unit}, over {most} {unit}")));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_chunks_within_every_limit_pass(
            width in 2..5usize,
            numbers in prop::collection::vec(prop_oneof![20 => -0.012..0.012, 1 => prop::num::f64::ANY], 4..16),
        ) {
            let mut space = ActionSpace::new("delta", 20.0).with("dx", -1.0, 1.0).with("dy", -1.0, 1.0).with("gripper", -0.011, 1.0);
            (space.max_rows, space.max_translation_m) = (3, Some(0.013));
            let chunk = Chunk::try_from(numbers.chunks_exact(width).map(<[f64]>::to_vec).collect::<Vec<_>>()).unwrap();
            let is_sound = |row: &Vec<f64>| row[0].hypot(row[1]) <= 0.013 && (-0.011..=1.0).contains(&row[2]);
            prop_assert_eq!(admit(&space, &chunk).is_ok(), width == 3 && chunk.rows().len() <= 3 && chunk.rows().iter().all(is_sound));
        }
    }
}
