//! What a feature's folder gives the rest of ecsmith.

use ecsmith_aws::Error;
use ecsmith_engine::{Id, Key, Kind, Planner, Resource, Wanted};

use crate::iam::Purpose;
use crate::registry::{Desired, Live};
use crate::{Access, Checker, Grants, Ledger, Scope};

/// The kinds of resource that are read together. It is implemented on what AWS has of them.
///
/// No method has a default, so a feature cannot forget one.
#[expect(async_fn_in_trait, reason = "everything runs on one thread")]
pub trait Feature: Sized {
    /// The kinds that an overview of the stack draws.
    const PROMINENT: &[Kind] = &[];
    /// The reasons for which it grants something to a task's role.
    const PURPOSES: &[Purpose] = &[];

    /// What the stack owns, whether or not it is still wanted. A failed read never stands for "absent".
    async fn read(scope: &Scope<'_>) -> Result<Self, Error>;

    /// Adds what no single reply shows, such as what each resource holds. It comes after every feature's
    /// read, and after this for those before it in the registry.
    fn link(live: &mut Live, scope: &Scope<'_>);

    /// Reports what AWS would refuse.
    fn check(checker: &mut Checker<'_>);

    /// Allows the IAM actions that this part of a deployer's work needs.
    fn grant(access: Access, grants: &mut Grants<'_>);

    /// Enters what the plan changes in what is billed by the hour.
    fn bill(ledger: &mut Ledger<'_>);

    /// What one of its resources belongs to, for someone who knows only the manifest.
    fn heading(key: &Key) -> crate::Heading;

    /// The few settings by which a plan sums up a new one, in the manifest's words.
    fn gist(change: &ecsmith_engine::Change) -> Vec<ecsmith_engine::Field>;
}

/// A kind that is in the registry.
pub trait Listed: Resource {
    fn wanted(desired: &mut Desired) -> &mut Vec<Wanted<Self>>;
}

/// One kind of resource, without its type.
#[derive(Clone, Copy)]
pub struct Entry {
    pub kind: Kind,
    /// The kinds that it links to, whose ids must be known before it is planned.
    pub after: &'static [Kind],
    /// Takes it from the first to the second as it is, for a kind that has nothing to settle.
    pub copy: fn(&Desired, &mut Desired),
    pub plan: fn(&Desired, &Live, &mut Planner<'_>),
    /// Each wanted one's settings, as a plan would show them.
    pub settings: fn(&Desired) -> Vec<(Key, serde_json::Value)>,
    pub references: fn(&Live) -> Vec<&Id>,
}

/// Declares a feature's kinds, and so what is wanted of them, as `Wants`, and what is live.
///
/// The first name is the feature's in the registry. The fields after `with` hold whatever else its read finds,
/// and those after `wanting` whatever else lowering has for it.
macro_rules! kinds {
    (
        $feature:ident: $live:ident { $($field:ident: $kind:ty $(, after [$($after:expr),*])?;)* }
        $(with { $($more:tt)* })?
        $(wanting { $($wants:tt)* })?
    ) => {
        #[derive(Clone, Default)]
        pub struct Wants {
            $(pub $field: Vec<ecsmith_engine::Wanted<$kind>>,)*
            $($($wants)*)?
        }

        #[derive(Default)]
        pub struct $live {
            $(pub $field: ecsmith_engine::Observed<$kind>,)*
            $($($more)*)?
        }

        $(impl $crate::feature::Listed for $kind {
            fn wanted(desired: &mut $crate::Desired) -> &mut Vec<ecsmith_engine::Wanted<Self>> {
                &mut desired.$feature.$field
            }
        })*

        pub(crate) const KINDS: &[$crate::feature::Entry] = {
            use ecsmith_engine::Resource;
            &[$($crate::feature::Entry {
                kind: <$kind>::KIND,
                after: &[$($($after),*)?],
                copy: |desired, settled| settled.$feature.$field.clone_from(&desired.$feature.$field),
                plan: |desired, live, planner| planner.reconcile(&desired.$feature.$field, &live.$feature.$field),
                settings: |desired| {
                    let all = desired.$feature.$field.iter();
                    all.map(|it| (<$kind>::key(&it.name), serde_json::json!(it.settings))).collect()
                },
                references: |live| live.$feature.$field.references().collect(),
            }),*]
        };
    };
}
pub(crate) use kinds;
