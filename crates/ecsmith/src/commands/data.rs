//! `--delete-data`, for the commands that plan.

use clap::builder::NonEmptyStringValueParser;
use ecsmith_engine::DeleteData;

/// What the flag's value is when it has none. No name can be this.
const ALL: &str = "\0";

#[derive(Clone, clap::Args)]
pub struct Leave {
    /// Allow the loss of this data, such as file_system/uploads; with no name, of any but a database, a cache or a bucket on `up`
    #[arg(
        long,
        value_name = "NAME",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = ALL,
        value_delimiter = ',',
        value_parser = NonEmptyStringValueParser::new(),
    )]
    delete_data: Vec<String>,
}

impl Leave {
    pub fn as_typed(&self) -> Vec<String> {
        let flag = |name: &String| {
            if name == ALL { "--delete-data".to_owned() } else { format!("--delete-data={name}") }
        };
        self.delete_data.iter().map(flag).collect()
    }

    pub fn allowed(&self) -> DeleteData<'_> {
        match &self.delete_data[..] {
            [] => DeleteData::Nothing,
            names if names.iter().any(|name| name == ALL) => DeleteData::All,
            names => DeleteData::Named(names),
        }
    }
}
