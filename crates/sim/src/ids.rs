//! Identifiers that look random and follow from the seed.

pub struct Ids<'a> {
    pub seed: u64,
    pub issued: &'a mut u64,
}

impl Ids<'_> {
    pub fn number(&mut self) -> u64 {
        *self.issued += 1;
        mix(mix(self.seed).wrapping_add(*self.issued))
    }

    pub fn hex(&mut self, length: usize) -> String {
        let mut digits = String::new();
        while digits.len() < length {
            digits += &format!("{:016x}", self.number());
        }
        digits.truncate(length);
        digits
    }

    pub fn ec2(&mut self, prefix: &str) -> String {
        format!("{prefix}-0{}", self.hex(16))
    }

    pub fn uuid(&mut self) -> String {
        let hex = self.hex(30);
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..])
    }
}

/// SplitMix64's output function.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A hash that stays the same across releases and platforms.
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(1, |hash, byte| mix(hash ^ u64::from(byte)))
}
