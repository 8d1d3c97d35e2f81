//! DescribeParameters: all there is to know about parameters but their values.

use ecsmith_aws::ssm as api;

use super::{INVALID, Parameter};
use crate::context::Cx;
use crate::paging::Paging;
use crate::refusal::{Refusal, Reply};
use crate::text::{is_name, text};

const PAGING: Paging = Paging { default: 10, allowed: 1..=50, code: INVALID };

/// Model, ParameterStringFilter. Reported texts.
fn check(filter: &api::ParameterStringFilter) -> Reply<()> {
    let (key, option) = (text(&filter.key), filter.option.as_deref());
    match (key, option) {
        ("Name", Some("Contains")) | ("Name" | "Type" | "KeyId", None | Some("Equals" | "BeginsWith")) => {}
        ("Name" | "Type" | "KeyId", Some(option)) => {
            refuse!("InvalidFilterOption", "The following filter option is not valid: {option}.")
        }
        _ => return Err(Refusal::not_simulated(format_args!("the parameter filter {key}"))),
    }
    ensure!((1..=50).contains(&filter.values.len()), "InvalidFilterValue", "A filter takes 1 to 50 values.");
    ensure!(
        key != "Name" || filter.values.iter().all(|name| is_name(name, 1024, "_.-/")),
        INVALID,
        "Parameter name: if formed as a path, it can consist of sub-paths divided by slash symbol; each \
         sub-path can be formed as a mix of letters, numbers and the following 3 symbols .-_"
    );
    Ok(())
}

fn accepts(filter: &api::ParameterStringFilter, name: &str, parameter: &Parameter) -> bool {
    let value = match text(&filter.key) {
        "Name" => name,
        "Type" => parameter.kind.as_str(),
        _ => text(&parameter.key),
    };
    filter.values.iter().any(|wanted| match text(&filter.option) {
        "BeginsWith" => value.starts_with(wanted),
        "Contains" => value.contains(wanted),
        _ => value == wanted,
    })
}

/// Model, DescribeParameters: a page may hold fewer than were asked for, even none, and still have a token.
/// Here the filters apply to each page after it is cut.
pub fn describe(cx: &mut Cx, request: api::DescribeParameters) -> Reply<api::DescribeParametersOutput> {
    not_simulated!(request => shared);
    ensure!(
        request.filters.is_empty() || request.parameter_filters.is_empty(),
        INVALID,
        "You can use either Filters or ParameterFilters in a single request."
    );
    let older = request.filters.iter().map(|filter| api::ParameterStringFilter {
        key: filter.key.as_ref().map(ToString::to_string),
        option: (filter.key == Some(api::ParametersFilterKey::Name)).then(|| "BeginsWith".to_owned()),
        values: filter.values.clone(),
    });
    let filters: Vec<_> = older.chain(request.parameter_filters).collect();
    filters.iter().try_for_each(check)?;
    let (mut page, next_token) = PAGING.page(&cx.ssm.parameters, request.max_results, &request.next_token)?;
    page.retain(|(name, parameter)| filters.iter().all(|filter| accepts(filter, name, parameter)));
    let render = |(name, parameter): (&String, &Parameter)| api::ParameterMetadata {
        name: Some(name.clone()),
        arn: Some(parameter.arn.clone()),
        r#type: Some(parameter.kind.clone()),
        key_id: parameter.key.clone(),
        last_modified_date: Some(parameter.modified.timestamp()),
        last_modified_user: Some(cx.env.caller()),
        version: Some(parameter.version),
        tier: Some(api::ParameterTier::Standard),
        policies: Vec::new().into(),
        data_type: Some("text".to_owned()),
        ..Default::default()
    };
    Ok(api::DescribeParametersOutput { parameters: page.into_iter().map(render).collect(), next_token })
}
