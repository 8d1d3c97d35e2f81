//! The secret that holds a server's password and URL. The password is stored before the server is made, so no
//! run can leave one whose password nobody holds.

use std::time::Duration;

use ecsmith_aws::{Aws, Error, only, secretsmanager as api};
use ecsmith_ecs::wire_tags;
use ecsmith_engine::{
    Context, Failure, Id, Ids, Key, Kind, Link, Next, Procedure, Resource, Steps, TagChange, Tags, Write,
    digest,
};
use ecsmith_manifest::StoreId;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::vault::{self, Establish, FirstValue, LiveSecret};

/// A digest of the server whose password and address the secret is known to hold.
const SERVES: &str = "ecsmith:serves";
pub const PASSWORD: &str = "password";
pub const URL: &str = "url";

#[derive(Clone, Debug, Serialize)]
pub struct Credentials {
    pub name: String,
    #[serde(skip)]
    pub needs: Vec<Link>,
}

impl Resource for Credentials {
    const KIND: Kind = Kind("credentials");
    type Live = LiveSecret;

    fn read(live: &LiveSecret, _: &Ids) -> Self {
        Self { name: live.name.clone(), needs: Vec::new() }
    }

    fn unique_name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn create(&self, steps: &mut Steps<'_>) {
        let description = format!("The credentials of {} in an ecsmith stack", steps.key().name);
        Establish { name: self.name.clone(), description, tags: steps.tags(), first: FirstValue::Password }
            .add_to(steps, &self.needs);
    }

    fn update(&self, _: &Self, _: &LiveSecret, _: &mut Steps<'_>) {}

    fn retag(_: &Id, live: &LiveSecret, change: TagChange, steps: &mut Steps<'_>) {
        vault::retag(&live.name, change, steps);
    }

    fn delete(_: &Id, live: &LiveSecret, steps: &mut Steps<'_>) {
        vault::delete(&live.name, steps);
    }
}

/// Where a server answers. As JSON it is the id of [`Address::key`], and fills the blanks of task definitions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub scheme: String,
    pub host: String,
    pub port: i32,
    pub user: String,
    pub name: String,
    /// Tells it from an earlier server of the same name.
    pub incarnation: String,
}

impl Address {
    pub fn key(store: &StoreId) -> Key {
        Kind("address").key(store.to_string())
    }

    pub fn id(&self) -> String {
        json!(self).to_string()
    }

    pub(super) fn is_in(&self, credentials: &Tags) -> bool {
        credentials.get(SERVES) == Some(&self.mark())
    }

    fn mark(&self) -> String {
        digest(&[&self.incarnation, &self.host, &self.port.to_string()], 12)
    }

    fn document(&self, password: &str) -> Value {
        let Self { scheme, host, port, user, name, .. } = self;
        let options = if scheme == "postgresql" { "?sslmode=require" } else { "" };
        let url = format!("{scheme}://{user}:{password}@{host}:{port}/{name}{options}");
        json!({PASSWORD: password, URL: url, "username": user, "host": host, "port": port, "dbname": name})
    }
}

/// What a database's and a cache's steps share.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub store: StoreId,
    /// The name of its credentials.
    pub secret: String,
    /// What must be ready before it is made or changed.
    pub needs: Vec<Link>,
}

impl Server {
    /// Puts the server's URL into its secret. The password there must be the one in force by now.
    pub(super) fn publish<F>(&self, steps: &mut Steps<'_>, find: impl Fn(Aws) -> F + 'static)
    where
        F: Future<Output = Result<Option<Address>, Error>> + 'static,
    {
        let (key, secret) = (Address::key(&self.store), self.secret.clone());
        if !steps.ids().has(&key) {
            steps.find("find its address", key.clone(), move |aws| {
                let found = find(aws);
                async move { Ok(found.await?.as_ref().map(Address::id)) }
            });
        }
        let link = Link::from(key);
        steps.run("store its URL", move |ids| Publish {
            secret: secret.clone(),
            address: serde_json::from_str(&ids.of(&link)).unwrap_or_default(),
        });
    }
}

async fn document(aws: &Aws, secret: &str) -> Result<Value, Error> {
    let reply = ecsmith_ecs::if_exists(aws.call(only!(api::GetSecretValue { secret_id: secret })).await)?;
    Ok(reply.and_then(|it| serde_json::from_str(&it.secret_string?).ok()).unwrap_or_default())
}

pub(super) async fn password(aws: &Aws, secret: &str) -> Result<Option<String>, Error> {
    Ok(document(aws, secret).await?[PASSWORD].as_str().map(str::to_owned))
}

/// A new secret can be slow to show.
pub(super) fn without_password(secret: &str, elapsed: Duration) -> Next {
    if elapsed < Duration::from_mins(2) {
        return Next::Wait("Secrets Manager to show its password".to_owned());
    }
    let failure = Failure::new(format!("the secret {secret} has no `{PASSWORD}`"));
    Next::Fail(failure.fix("put its earlier version back; or delete it, and `up` sets a new password"))
}

struct Publish {
    secret: String,
    address: Address,
}

impl Procedure for Publish {
    type Live = Value;

    async fn read(&self, context: &Context) -> Result<Value, Error> {
        document(context.aws(), &self.secret).await
    }

    fn next(&self, document: &Value, elapsed: Duration) -> Next {
        let Some(password) = document[PASSWORD].as_str() else {
            return without_password(&self.secret, elapsed);
        };
        let (wanted, mut writes) = (self.address.document(password), Vec::new());
        writes.extend((*document != wanted).then(|| vault::put(&self.secret, &wanted.to_string()).into()));
        let tags = wire_tags(&[(SERVES.to_owned(), self.address.mark())].into());
        writes.push(Write::fixed(only!(api::TagResource { secret_id: &self.secret, tags })).into());
        Next::Finish(writes)
    }
}
