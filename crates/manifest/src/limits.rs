//! Bounds on the work that one file can cause. A stack of 500 services stays well inside each.

pub const MIB: usize = 1 << 20;

pub const FILE_BYTES: usize = 4 * MIB;
/// A Terraform state holds every resource's attributes besides the outputs.
pub const STATE_BYTES: usize = 64 * MIB;
/// Levels of maps and lists, of `${A:-${B}}`, and of `from`.
pub const DEPTH: usize = 32;
/// Keys and values, counting an alias as all that it stands for.
pub const VALUES: usize = 1_000_000;
/// Services in a stack, variables in a container, and the like.
pub const MAP_ENTRIES: usize = 10_000;
/// Text that aliases may add up to, and likewise variables.
pub const EXPANDED_BYTES: usize = 32 * MIB;
pub const DIAGNOSTICS: usize = 1_000;
