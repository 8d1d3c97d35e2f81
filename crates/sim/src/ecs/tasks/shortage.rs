//! A passing shortage of capacity for RunTask.

use serde::{Deserialize, Serialize};

use crate::context::Cx;
use crate::time::Time;
use crate::world::RunShortage;

/// How far the world's shortage has got.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spell {
    shortage: RunShortage,
    began: Time,
    calls: u32,
}

/// Counts a call, and says whether it finds no capacity.
pub fn strikes(cx: &mut Cx) -> bool {
    let (now, wanted) = (cx.env.now, cx.env.world.run_task_shortage);
    cx.ecs.shortage.take_if(|spell| Some(spell.shortage) != wanted);
    let Some(shortage) = wanted else { return false };
    let spell = cx.ecs.shortage.get_or_insert(Spell { shortage, began: now, calls: 0 });
    spell.calls = spell.calls.saturating_add(1);
    match shortage {
        RunShortage::Calls(most) => spell.calls <= most,
        RunShortage::Lasts(length) => now < spell.began + length,
    }
}
