//! The Feetech serial bus: frames, and requests that wait for their replies.

use std::io;
use std::time::{Duration, Instant};

use super::port::Port;

const BROADCAST: u8 = 0xFE;
const READ: u8 = 0x02;
const SYNC_READ: u8 = 0x82;
const SYNC_WRITE: u8 = 0x83;
/// A garbled reply costs no waiting, so it is asked for more often than a missing one.
const GARBLED_RETRIES: usize = 3;

#[derive(Debug, PartialEq)]
pub(super) struct Reply {
    id: u8,
    /// The same bits as the status register.
    pub error: u8,
    pub data: Vec<u8>,
}

fn checksum(body: &[u8]) -> u8 {
    !body.iter().fold(0u8, |sum, byte| sum.wrapping_add(*byte))
}

fn frame(id: u8, instruction: u8, parameters: &[u8]) -> Vec<u8> {
    let mut frame = [&[0xFF, 0xFF, id, parameters.len() as u8 + 2, instruction], parameters].concat();
    frame.push(checksum(&frame[2..]));
    frame
}

/// The sound replies with this much data, and how many more have a wrong checksum. Anything else is skipped.
fn replies(mut bytes: &[u8], length: u8) -> (Vec<Reply>, usize) {
    let (size, mut sound, mut garbled) = (usize::from(length) + 6, Vec::new(), 0);
    while let Some(candidate) = bytes.get(..size) {
        let mut skipped = 1;
        if let [0xFF, 0xFF, id @ ..BROADCAST, stated, error, ref data @ .., sum] = *candidate
            && stated == length + 2
        {
            if sum == checksum(&candidate[2..size - 1]) {
                sound.push(Reply { id, error, data: data.to_vec() });
                skipped = size;
            } else {
                garbled += 1;
            }
        }
        bytes = &bytes[skipped..];
    }
    (sound, garbled)
}

/// Whether there is a sound reply to a request that was not ours, since we never ask for that much data.
fn has_foreign_reply(mut bytes: &[u8], our_lengths: &[u8]) -> bool {
    while let [first, second, id, stated, kind, ..] = *bytes {
        let sound =
            bytes.get(2..usize::from(stated) + 4).and_then(<[u8]>::split_last).filter(|(sum, body)| {
                [first, second] == [0xFF, 0xFF] && id != 0xFF && stated >= 2 && **sum == checksum(body)
            });
        // Some adapters echo our own requests.
        let is_request = id == BROADCAST || (stated, kind) == (4, READ);
        if sound.is_some() && !is_request && !our_lengths.contains(&(stated - 2)) {
            return true;
        }
        bytes = &bytes[if sound.is_some() { usize::from(stated) + 4 } else { 1 }..];
    }
    false
}

/// A word of the bus, low byte first, whose sign is one bit and not a two's complement.
pub(super) fn signed(bytes: &[u8], sign_bit: u32) -> i32 {
    let word = i32::from(bytes[0]) | i32::from(bytes[1]) << 8;
    let magnitude = word & ((1 << sign_bit) - 1);
    if word >> sign_bit & 1 == 1 { -magnitude } else { magnitude }
}

pub(super) struct Bus {
    port: Port,
    patience: Duration,
    lengths_asked: Vec<u8>,
    /// Servos have answered somebody else since this was last cleared.
    pub has_heard_others: bool,
}

impl Bus {
    pub fn new(port: Port, patience: Duration) -> Self {
        Self { port, patience, lengths_asked: Vec::new(), has_heard_others: false }
    }

    /// The same registers of each servo, or `None` for one that stays silent or garbled when asked again.
    pub fn read(&mut self, ids: &[u8], address: u8, length: u8) -> io::Result<Vec<Option<Reply>>> {
        let request = frame(BROADCAST, SYNC_READ, &[&[address, length], ids].concat());
        let (mut heard, _) = self.exchange(&request, ids, length)?;
        let reply = |&id: &u8| match heard.iter().position(|reply| reply.id == id) {
            Some(place) => Ok(Some(heard.swap_remove(place))),
            // Alone, since those after a silent servo may have waited for it in vain.
            None => self.read_one(id, address, length),
        };
        ids.iter().map(reply).collect()
    }

    fn read_one(&mut self, id: u8, address: u8, length: u8) -> io::Result<Option<Reply>> {
        for _ in 0..GARBLED_RETRIES {
            let (mut heard, garbled) = self.exchange(&frame(id, READ, &[address, length]), &[id], length)?;
            if !heard.is_empty() || garbled == 0 {
                return Ok(heard.pop());
            }
        }
        Ok(None)
    }

    /// One frame for all, which no servo answers, so that none can keep another from being told.
    pub fn write<const N: usize>(&mut self, address: u8, values: &[(u8, [u8; N])]) -> io::Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        let each = values.iter().flat_map(|(id, bytes)| [*id].into_iter().chain(*bytes));
        self.send(&frame(
            BROADCAST,
            SYNC_WRITE,
            &[address, N as u8].into_iter().chain(each).collect::<Vec<u8>>(),
        ))
    }

    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.port.send(frame, self.patience)
    }

    fn exchange(&mut self, request: &[u8], ids: &[u8], length: u8) -> io::Result<(Vec<Reply>, usize)> {
        if !self.lengths_asked.contains(&length) {
            self.lengths_asked.push(length);
        }
        let mut bytes = Vec::new();
        self.port.receive(&mut bytes, Duration::ZERO)?;
        // A reply that came too late must not pass for the answer to this request.
        let late = bytes.len();
        self.send(request)?;
        let deadline = Instant::now() + self.patience;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            self.port.receive(&mut bytes, left)?;
            let (mut heard, garbled) = replies(&bytes[late..], length);
            heard.retain(|reply| ids.contains(&reply.id));
            if heard.len() + garbled >= ids.len() || left.is_zero() {
                self.has_heard_others |= has_foreign_reply(&bytes, &self.lengths_asked);
                return Ok((heard, garbled));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn frames_are_those_of_the_vendors_manual() {
        assert_eq!(frame(1, READ, &[0x38, 2]), [0xFF, 0xFF, 0x01, 0x04, 0x02, 0x38, 0x02, 0xBE]);
        assert_eq!(
            frame(BROADCAST, SYNC_READ, &[0x38, 8, 1, 2]),
            [0xFF, 0xFF, 0xFE, 0x06, 0x82, 0x38, 0x08, 0x01, 0x02, 0x36]
        );
        let (heard, garbled) = replies(&[0xFF, 0xFF, 0x01, 0x04, 0x00, 0x18, 0x05, 0xDD], 2);
        assert_eq!((signed(&heard[0].data, 15), garbled), (1304, 0));
        assert_eq!((signed(&[0x05, 0x08], 11), signed(&[0x64, 0x80], 15)), (-5, -100));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_reply_of_a_length_that_we_never_ask_for_is_foreign(
            data in prop::collection::vec(prop_oneof![Just(0xFFu8), any::<u8>()], 26),
            cut in 0..32usize,
            theirs in prop::collection::vec(any::<u8>(), 0..8),
        ) {
            let echoes = [frame(BROADCAST, SYNC_READ, &[40, 26, 3]), frame(3, READ, &[40, 26])].concat();
            let ours = [echoes, frame(3, 0, &data)].concat();
            prop_assert!(!has_foreign_reply(&[&ours[..], &frame(3, 0, &data)[..cut]].concat(), &[26]));
            prop_assert!(has_foreign_reply(&[ours, frame(5, 0, &theirs)].concat(), &[26]));
        }

        #[test]
        fn a_reply_is_found_after_noise_and_never_with_a_flipped_bit(
            noise in prop::collection::vec(prop_oneof![Just(0xFFu8), any::<u8>()], 0..40),
            data in prop::collection::vec(any::<u8>(), 26),
            bit in 0..32 * 8usize,
        ) {
            let mut reply = frame(3, 0x20, &data);
            prop_assert_eq!(replies(&[noise, reply.clone()].concat(), 26).0, [Reply { id: 3, error: 0x20, data }]);
            reply[bit / 8] ^= 1 << (bit % 8);
            prop_assert_eq!(replies(&reply, 26).0, []);
        }
    }
}
