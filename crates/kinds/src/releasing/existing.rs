//! Existing alarms and deployment groups.

use ecsmith_aws::{Aws, Error};
use ecsmith_ecs::Site;

use crate::existing::{Questions, Referent};

pub struct Alarm;

impl Referent for Alarm {
    const NOUN: &'static str = "alarm";

    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        use ecsmith_aws::cloudwatch::{AlarmType, DescribeAlarms};
        let alarm_types = [AlarmType::MetricAlarm, AlarmType::CompositeAlarm].into();
        let reply = aws
            .call(DescribeAlarms { alarm_names: [name.to_owned()].into(), alarm_types, ..Default::default() })
            .await?;
        Ok((!reply.metric_alarms.is_empty() || !reply.composite_alarms.is_empty()).then_some(Self))
    }
}

pub struct DeploymentGroup(pub ecsmith_aws::codedeploy::DeploymentGroupInfo);

impl Referent for DeploymentGroup {
    const NOUN: &'static str = "CodeDeploy deployment group";
    const ROLE: crate::existing::Role = crate::existing::Role::Needed;

    async fn find(aws: &Aws, _: &Site, name: &str) -> Result<Option<Self>, Error> {
        let (application_name, deployment_group_name) = name
            .split_once('/')
            .map(|(application, group)| (application.to_owned(), group.to_owned()))
            .unzip();
        let request = ecsmith_aws::codedeploy::GetDeploymentGroup { application_name, deployment_group_name };
        Ok(aws.call(request).await?.deployment_group_info.map(Self))
    }
}

impl Questions {
    pub(crate) fn has_gates(&self) -> bool {
        self.has::<Alarm>() || self.has::<DeploymentGroup>()
    }
}
