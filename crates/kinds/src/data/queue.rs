//! An SQS queue together with its dead-letter queue.

use std::collections::BTreeMap;
use std::time::Duration;

use ecsmith_aws::{Aws, Error, only, sqs};
use ecsmith_ecs::{Arn, Harm, Site, if_exists, short_name};
use ecsmith_engine::{
    Context, Failure, Id, Ids, Kind, Link, Next, Procedure, Resource, Steps, TagChange, Write,
};
use serde::Serialize;
use serde_json::{Value, json};

/// A message keeps its first timestamp there, so it gets the longest that SQS has.
pub const LONGEST_RETENTION: i32 = 14 * 86_400;
const RETENTION: &str = "MessageRetentionPeriod";
const VISIBILITY: &str = "VisibilityTimeout";
const DEDUPLICATION: &str = "ContentBasedDeduplication";
const REDRIVE: &str = "RedrivePolicy";
const FIFO: &str = ".fifo";

pub type Attributes = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Queue {
    pub name: String,
    /// The rest are `None` for a queue that is missing.
    pub visibility_seconds: Option<i32>,
    pub retention_seconds: Option<i32>,
    pub content_deduplication: bool,
    pub max_receives: Option<i32>,
    pub dead_letter_queue: Option<String>,
    pub dead_letter_retention_seconds: Option<i32>,
    #[serde(skip)]
    pub place: Place,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

/// Where a queue and its dead-letter queue are, whether or not they exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub url: String,
    pub arn: String,
    pub dead_letter_url: String,
    pub dead_letter_arn: String,
}

pub struct LiveQueue {
    pub place: Place,
    pub main: Option<Attributes>,
    pub dead_letter: Option<Attributes>,
}

impl Place {
    pub fn of(site: &Site, name: &str) -> Self {
        let dead =
            name.strip_suffix(FIFO).map_or(format!("{name}-dead"), |stem| format!("{stem}-dead{FIFO}"));
        Self {
            url: site.queue_url(name),
            arn: site.arn("sqs", name),
            dead_letter_url: site.queue_url(&dead),
            dead_letter_arn: site.arn("sqs", &dead),
        }
    }

    pub async fn read(self, aws: &Aws) -> Result<LiveQueue, Error> {
        let read = async |url: &str| {
            let request = only!(sqs::GetQueueAttributes {
                queue_url: url,
                attribute_names: [sqs::QueueAttributeName::All]
            });
            Ok::<_, Error>(if_exists(aws.call(request).await)?.map(|it| it.attributes.unwrap_or_default()))
        };
        let (main, dead_letter) = futures_util::try_join!(read(&self.url), read(&self.dead_letter_url))?;
        Ok(LiveQueue { place: self, main, dead_letter })
    }
}

impl LiveQueue {
    /// Of those that exist. The queue itself comes last.
    pub(super) fn urls(&self) -> impl DoubleEndedIterator<Item = &String> {
        let both = [(&self.place.dead_letter_url, &self.dead_letter), (&self.place.url, &self.main)];
        both.into_iter().filter(|(_, attributes)| attributes.is_some()).map(|(url, _)| url)
    }

    /// How many wait in the queue, and in its dead-letter queue.
    pub fn messages(&self) -> [Option<i32>; 2] {
        [&self.main, &self.dead_letter].map(|it| number(it, "ApproximateNumberOfMessages"))
    }
}

fn number(attributes: &Option<Attributes>, name: &str) -> Option<i32> {
    attributes.as_ref()?.get(name)?.parse().ok()
}

impl Resource for Queue {
    const KIND: Kind = Kind("queue");
    const HOLDS_DATA: bool = true;
    type Live = LiveQueue;

    fn read(LiveQueue { place, main, dead_letter }: &LiveQueue, _: &Ids) -> Self {
        let attribute = |name: &str| main.as_ref().and_then(|it| it.get(name)).map_or("", String::as_str);
        let redrive: Value = serde_json::from_str(attribute(REDRIVE)).unwrap_or_default();
        let target = redrive["deadLetterTargetArn"].as_str().map(Arn::resource_in);
        Self {
            name: short_name(&place.url).to_owned(),
            visibility_seconds: number(main, VISIBILITY),
            retention_seconds: number(main, RETENTION),
            content_deduplication: attribute(DEDUPLICATION) == "true",
            // It reads back as a number or as text.
            max_receives: redrive["maxReceiveCount"].to_string().trim_matches('"').parse().ok(),
            dead_letter_queue: target.map(str::to_owned),
            dead_letter_retention_seconds: number(dead_letter, RETENTION),
            place: place.clone(),
            needs: Vec::new(),
        }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        self.converge(&LiveQueue { place: self.place.clone(), main: None, dead_letter: None }, steps);
    }

    fn update(&self, have: &Self, live: &LiveQueue, steps: &mut Steps<'_>) {
        if self.name != have.name {
            let key = steps.key();
            let failure = Failure::new(format!("SQS cannot change whether {key} is FIFO"));
            return steps
                .refuse(failure.fix("add a queue with another name, and remove this one once it is empty"));
        }
        if self.retention_seconds < have.retention_seconds {
            Harm::Expires("messages").show(steps);
        }
        if !self.is(have) {
            self.converge(live, steps);
        }
    }

    fn retag(_: &Id, live: &LiveQueue, change: TagChange, steps: &mut Steps<'_>) {
        for queue_url in live.urls() {
            let remove = |tag_keys| only!(sqs::UntagQueue { queue_url, tag_keys });
            steps.retag(change.clone(), remove, |tags| only!(sqs::TagQueue { queue_url, tags }));
        }
    }

    fn delete(_: &Id, live: &LiveQueue, steps: &mut Steps<'_>) {
        for queue_url in live.urls().rev() {
            let action = format!("delete {}", short_name(queue_url));
            steps.write(&action, Write::remove(only!(sqs::DeleteQueue { queue_url })));
        }
        let place = live.place.clone();
        steps.run("wait until gone", move |_| Await { place: place.clone(), wanted: None });
    }
}

impl Queue {
    fn is(&self, have: &Self) -> bool {
        *have == Self { needs: Vec::new(), ..self.clone() }
    }

    fn converge(&self, live: &LiveQueue, steps: &mut Steps<'_>) {
        let text = |number: Option<i32>| number.unwrap_or_default().to_string();
        let redrive =
            json!({"deadLetterTargetArn": self.place.dead_letter_arn, "maxReceiveCount": self.max_receives});
        let mut main = vec![
            (VISIBILITY, text(self.visibility_seconds)),
            (RETENTION, text(self.retention_seconds)),
            (REDRIVE, redrive.to_string()),
        ];
        main.extend(
            self.name.ends_with(FIFO).then(|| (DEDUPLICATION, self.content_deduplication.to_string())),
        );
        let dead_letter = vec![(RETENTION, text(self.dead_letter_retention_seconds))];

        let both = [
            (&self.place.dead_letter_url, dead_letter, &live.dead_letter),
            (&self.place.url, main, &live.main),
        ];
        for (url, wanted, present) in both {
            let mut attributes =
                Attributes::from_iter(wanted.into_iter().map(|(name, it)| (name.to_owned(), it)));
            let name = short_name(url);
            match present {
                Some(present) if attributes.iter().all(|(name, it)| present.get(name) == Some(it)) => {}
                Some(_) => {
                    let request = only!(sqs::SetQueueAttributes { queue_url: url, attributes });
                    steps.write(&format!("update {name}"), Write::fixed(request));
                }
                None => {
                    attributes
                        .extend(name.ends_with(FIFO).then(|| ("FifoQueue".to_owned(), "true".to_owned())));
                    let request =
                        only!(sqs::CreateQueue { queue_name: name, attributes, tags: steps.tags() });
                    steps.write(&format!("create {name}"), Write::fixed(request)).after(&self.needs);
                }
            }
        }
        let wanted = self.clone();
        steps.run("wait until it shows", move |_| Await {
            place: wanted.place.clone(),
            wanted: Some(wanted.clone()),
        });
    }
}

/// SQS takes up to a minute to show a change, or a deletion.
struct Await {
    place: Place,
    wanted: Option<Queue>,
}

impl Procedure for Await {
    type Live = LiveQueue;
    const DEADLINE: Duration = Duration::from_mins(5);

    async fn read(&self, context: &Context) -> Result<LiveQueue, Error> {
        self.place.clone().read(context.aws()).await
    }

    fn next(&self, live: &LiveQueue, _: Duration) -> Next {
        let is_shown = match &self.wanted {
            Some(wanted) => wanted.is(&Queue::read(live, &Ids::default())),
            None => live.urls().next().is_none(),
        };
        if is_shown { Next::Done(None) } else { Next::Wait("SQS to catch up".to_owned()) }
    }
}
