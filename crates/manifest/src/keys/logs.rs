//! `logs` and `firelens`.

use serde_json::json;

use super::secrets;
use crate::shape::Shape;
use crate::shape::collections::{Names, text_map};
use crate::shape::ids::split_arn;
use crate::shape::scalar::{LARGEST, Refusal, digits, matching, scalar, text, word_of};
use crate::shape::table::Table;
use crate::{Driver, Firelens, LogDriver, Logs, Retention};

/// A service's log group, and its main container's driver.
pub fn for_service() -> Shape<(Logs, LogDriver)> {
    let mut keys = Table::<(Logs, LogDriver)>::new();
    keys.add("retention", retention(), |(logs, _), retention| *logs = Logs::Own(retention))
        .doc("How many days to keep logs (`30` or `30d`), or `forever`.")
        .default(30)
        .elsewhere_called(&["retention_days", "retention_in_days", "log_retention"]);
    keys.add("group", text("/shared/app").map(group_name), |(logs, _), name| *logs = Logs::Existing(name))
        .doc("An existing log group to write to, in place of one that the stack makes.")
        .elsewhere_called(&["log_group", "log_group_name", "awslogs_group"]);
    keys.inline(driver(), |(_, driver)| driver);
    keys.shape().then(|logs, place, reader| {
        reader.exclude(
            place,
            "group",
            &["retention"],
            "ecsmith does not change a log group that it did not make",
        )?;
        Some(logs)
    })
}

/// A log group's name, whether it was written as that or as an ARN.
fn group_name(text: String) -> String {
    let in_arn = split_arn(&text).and_then(|(_, resource)| resource.strip_prefix("log-group:"));
    in_arn.map_or(text.as_str(), |name| name.trim_end_matches(":*")).to_owned()
}

pub fn driver() -> Table<LogDriver> {
    const DRIVERS: &[&str] =
        &["awslogs", "awsfirelens", "splunk", "fluentd", "gelf", "journald", "json-file", "syslog", "none"];
    let driver = word_of(DRIVERS).map(|name| match name.as_str() {
        "awslogs" => Driver::Awslogs,
        "none" => Driver::None,
        _ => Driver::Other(name),
    });
    let mut keys = Table::<LogDriver>::new();
    keys.add("driver", driver, |logs, driver| logs.driver = driver)
        .doc("The log driver. `none` leaves the container without a log configuration.")
        .default("awslogs")
        .elsewhere_called(&["log_driver"])
        .vital();
    keys.add("options", text_map("mode: non-blocking").concealed(), |logs, options| logs.options = options)
        .doc("The driver's options.")
        .elsewhere_called(&["destination", "log_options"]);
    keys.add("secrets", secrets::secrets(Names::any()), |logs, secrets| logs.secrets = secrets)
        .doc("Options whose values ECS fetches from Secrets Manager or Parameter Store.")
        .elsewhere_called(&["secret_options"]);
    keys
}

pub fn firelens() -> Shape<Firelens> {
    let mut keys = Table::<Firelens>::new();
    keys.shorthand_for("type");
    keys.add("type", word_of(&["fluentbit", "fluentd"]), |firelens, router| firelens.router = router)
        .doc("The router that the image runs.")
        .required("fluentbit");
    keys.add("options", text_map("enable-ecs-log-metadata: true").concealed(), |firelens, options| {
        firelens.options = options
    })
    .doc("FireLens's options, such as `config-file-type` and `config-file-value`.");
    keys.shape()
}

fn retention() -> Shape<Retention> {
    let schemas =
        vec![json!({"enum": ["forever"]}), matching(&["integer"], r"forever|[0-9]+\s*(?:d|days?)?")];
    scalar("a number of days, or `forever`", "write it like `30d`", schemas, |text| {
        let text = text.trim();
        let number = ["d", "day", "days"].iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
        match digits(number.trim_end()) {
            Some(0) => Err(Refusal::Because("cannot be zero", "write `forever`, or a number of days".into())),
            Some(days @ ..=LARGEST) => Ok(Retention::Days(days)),
            None if text == "forever" => Ok(Retention::Forever),
            _ => Err(Refusal::Unexpected),
        }
    })
}
