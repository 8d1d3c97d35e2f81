//! The third figure: whether the simulator answers a request as AWS did.

mod account;
mod calls;
mod compare;
mod fit;
mod kinds;
mod pairs;
mod product;
mod stage;
mod stand_ins;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ecsmith_aws::{OperationInfo, Service};

use self::compare::Difference;
use self::kinds::Kinds;
use self::product::Product;
use crate::record::{Form, Record};

/// Members to which AWS gave another value before this day.
const CHANGED: &[(Service, &str, &str)] = &[
    // The model says that every file system has been encrypted since then.
    (Service::Efs, "Encrypted", "2027-01-01"),
    // A zone's group had its region's name in 2020, and has a suffix in 2025.
    (Service::Ec2, "AvailabilityZones.GroupName", "2021-01-01"),
];

type Call<'a> = (&'a Record, &'static OperationInfo);

pub enum Outcome {
    Judged {
        faults: Vec<String>,
        /// The members that differ, and that the product does not read.
        unread: BTreeSet<String>,
    },
    Untried(Reason),
}

pub enum Reason {
    /// The simulator says so, in these words.
    NotSimulated(String),
    /// It rests on something that the recording does not make, and that nothing here can stand in for.
    Unstaged(String),
    Incomplete,
    /// A throttle, a server's error, or the recorder's own lack of a permission.
    Circumstance,
    /// It was asked again soon after, so what AWS said was only how things stood.
    Poll,
}

struct Context {
    kinds: Kinds,
    product: Product,
}

/// Records with no request are left out.
pub fn replay<'a>(records: &[Call<'a>]) -> anyhow::Result<Vec<(&'a Record, Outcome)>> {
    let context = Context { kinds: Kinds::load()?, product: Product::read()? };
    let (mut outcomes, mut cases) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &(record, operation) in records.iter().filter(|(it, _)| it.request.is_some()) {
        if record.form == Some(Form::Cloudformation) {
            outcomes.push((record, pairs::judge(&context, record)));
        } else {
            // Each run of `--record` has a file to itself, and may share its name with another.
            let file = record.elapsed.map(|_| &record.file);
            let alone = (!record.ordered).then_some((&record.file, record.line));
            cases.entry((&record.case, file, alone)).or_default().push((record, operation));
        }
    }
    for mut case in cases.into_values() {
        case.sort_by_key(|(record, _)| record.seq);
        outcomes.extend(case.iter().map(|(record, _)| *record).zip(calls::judge(&context, &case)));
    }
    Ok(outcomes)
}

impl Outcome {
    fn fault(text: String) -> Self {
        Self::Judged { faults: vec![text], unread: BTreeSet::new() }
    }

    fn is_sound(&self) -> bool {
        matches!(self, Self::Judged { faults, .. } if faults.is_empty())
    }
}

impl Context {
    fn weigh(&self, record: &Record, service: Service, mut differences: Vec<Difference>) -> Outcome {
        let is_before = |day| record.date.as_deref().is_some_and(|date| date < day);
        for (_, path, _) in CHANGED.iter().filter(|(of, _, day)| *of == service && is_before(*day)) {
            differences.retain(|it| it.path.join(".") != *path);
        }
        let (read, unread): (Vec<_>, Vec<_>) = differences
            .into_iter()
            .partition(|it| !it.is_of_emptiness() && self.product.reads(service, &it.path));
        let faults = BTreeSet::from_iter(read.iter().map(ToString::to_string));
        Outcome::Judged {
            faults: Vec::from_iter(faults),
            unread: unread.iter().map(|it| it.path.join(".")).collect(),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSimulated(words) => write!(f, "the simulator refuses it as not simulated: {words}"),
            Self::Unstaged(what) => write!(f, "it rests on what the recording does not make: {what}"),
            Self::Incomplete => f.write_str("a part of the request was not recorded"),
            Self::Poll => f.write_str("it caught AWS in the middle of a change"),
            Self::Circumstance => f.write_str("it met a throttle, an outage or a denial"),
        }
    }
}
