//! The servos' side of the Feetech protocol. It shares no code with the driver, so that one checks the other.

use super::servo::{ID, Servo};

const BROADCAST: u8 = 0xFE;
/// A reply's length is one byte.
const MAX_READ: u8 = 250;

fn sum(bytes: &[u8]) -> u8 {
    !(bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>() as u8)
}

/// Takes the next sound frame out of what has come, dropping any noise before it.
pub(super) fn take_frame(bytes: &mut Vec<u8>) -> Option<Vec<u8>> {
    loop {
        if let [0xFF, 0xFF, 0..=BROADCAST, length @ 2..=u8::MAX] = *bytes.first_chunk()? {
            let (stated, body) = bytes.get(2..usize::from(length) + 4)?.split_last()?;
            if *stated == sum(body) {
                return Some(bytes.drain(..usize::from(length) + 4).collect());
            }
        }
        bytes.remove(0);
    }
}

fn id(servo: &Servo) -> u8 {
    servo.read(ID, 1)[0]
}

pub(super) fn reply(servo: &Servo, data: &[u8]) -> Option<Vec<u8>> {
    let body = [&[id(servo), data.len() as u8 + 2, servo.errors()], data].concat();
    (!servo.faults.is_mute).then(|| [&[0xFF, 0xFF], &body[..], &[sum(&body)]].concat())
}

/// The replies to a frame, in order.
pub(super) fn answer(frame: &[u8], servos: &mut [Servo]) -> Vec<Vec<u8>> {
    let [_, _, to, _, instruction, ref parameters @ .., _] = *frame else { return Vec::new() };
    match (to, instruction, parameters) {
        (BROADCAST, 0x82, &[address, length @ ..=MAX_READ, ref ids @ ..]) => {
            let listed = ids.iter().filter_map(|wanted| servos.iter().find(|servo| id(servo) == *wanted));
            listed.filter_map(|servo| reply(servo, &servo.read(address.into(), length.into()))).collect()
        }
        (BROADCAST, 0x83, &[address, length, ref each @ ..]) => {
            for part in each.chunks_exact(usize::from(length) + 1) {
                servos
                    .iter_mut()
                    .filter(|servo| id(servo) == part[0])
                    .for_each(|servo| servo.write(address.into(), &part[1..]));
            }
            Vec::new()
        }
        _ => {
            let addressed = servos.iter_mut().filter(|servo| to == BROADCAST || id(servo) == to);
            addressed
                .filter_map(|servo| obey(servo, instruction, parameters))
                .filter(|_| to != BROADCAST)
                .collect()
        }
    }
}

fn obey(servo: &mut Servo, instruction: u8, parameters: &[u8]) -> Option<Vec<u8>> {
    match (instruction, parameters) {
        (0x01, []) => {}
        (0x02, &[address, length @ ..=MAX_READ]) => {
            return reply(servo, &servo.read(address.into(), length.into()));
        }
        (0x03, [address, bytes @ ..]) => servo.write((*address).into(), bytes),
        (0x04, [_, ..]) => servo.deferred = parameters.to_vec(),
        (0x05, []) => {
            let deferred = std::mem::take(&mut servo.deferred);
            obey(servo, 0x03, &deferred);
        }
        _ => return None,
    }
    reply(servo, &[])
}

#[cfg(test)]
mod tests {
    use crate::emulator::Motor;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_request_gets_sound_replies_and_leaves_the_motor_sane(
            to in prop_oneof![Just(0u8), Just(BROADCAST)],
            instruction in prop_oneof![0..7u8, 0x82..0x84u8],
            parameters in prop::collection::vec(prop_oneof![0..60u8, Just(0), any::<u8>()], 0..60),
        ) {
            let body = [&[to, parameters.len() as u8 + 2, instruction], &parameters[..]].concat();
            let mut bytes = [&[0x00, 0xFF, 0xFF, 0xFF], &body[..], &[sum(&body)]].concat();
            let mut servos = [Servo::new(Motor::default(), false)];
            for reply in answer(&take_frame(&mut bytes).unwrap(), &mut servos) {
                prop_assert_eq!(take_frame(&mut reply.clone()), Some(reply));
            }
            prop_assert!(bytes.is_empty() && servos[0].run(0.1, 0.0).toward.is_finite());
        }
    }
}
