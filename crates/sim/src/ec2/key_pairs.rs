//! Key pairs, which only the world can add.

use ecsmith_aws::ec2 as api;

use super::table::{filtered, one};
use crate::context::Cx;
use crate::refusal::Reply;

pub fn describe(cx: &mut Cx, request: api::DescribeKeyPairs) -> Reply<api::DescribeKeyPairsOutput> {
    not_simulated!(request => key_pair_ids, include_public_key);
    let mut names = cx.env.world.key_pairs.clone();
    // Reported text.
    if let Some(unknown) = request.key_names.iter().find(|name| !names.contains(name)) {
        refuse!("InvalidKeyPair.NotFound", "The key pair '{unknown}' does not exist");
    }
    names.retain(|name| request.key_names.is_empty() || request.key_names.contains(name));
    let names =
        filtered(names, &request.filters, |name, filter| (filter == "key-name").then(|| one(name.clone())))?;
    let key_pairs =
        names.into_iter().map(|name| api::KeyPairInfo { key_name: Some(name), ..Default::default() });
    Ok(api::DescribeKeyPairsOutput { key_pairs: key_pairs.collect() })
}
