use ecsmith_aws::CredentialsProblem as Problem;
use ecsmith_aws::ErrorKind::*;
use ecsmith_aws::Service::Sts;
use ecsmith_aws::{
    Aws, Config, Credentials, Error, ErrorKind, Operation, acm, codedeploy, ecs, efs, elbv2, scheduler,
    servicediscovery, sts,
};

use crate::script::{Answer, Script, raw, refusal};

async fn error_from(answer: Answer) -> Error {
    Script::of([answer]).aws().call(sts::GetCallerIdentity::default()).await.unwrap_err()
}

const CLIENT: &str = "ClientException";
const PARAMETER: &str = "InvalidParameterException";
const VALIDATION: &str = "ValidationError";
const BATCH: &str = "InvalidChangeBatch";

#[rustfmt::skip]
const CASES: &[(ErrorKind, u16, &str, &str)] = &[
    (Throttled, 400, "ThrottlingException", "Rate exceeded"),
    (Throttled, 400, "Throttling", "Rate exceeded"),
    (Throttled, 503, "RequestLimitExceeded", "Request limit exceeded."),
    (Throttled, 400, "TooManyRequestsException", ""),
    (Throttled, 429, "SomethingNew", ""),
    (Throttled, 400, "PriorRequestNotComplete", ""),
    (Throttled, 500, "ConcurrentUpdateException", ""),
    (Throttled, 429, "TooManyRequests", ""),
    (LimitExceeded, 403, "FileSystemLimitExceeded", ""),
    (LimitExceeded, 402, "ServiceQuotaExceededException", ""),
    (LimitExceeded, 400, "TooManyCertificates", ""),
    (LimitExceeded, 400, "DeploymentLimitExceededException", "The number of allowed deployments was exceeded."),
    (LimitExceeded, 400, "LimitExceededException", "Resource limit exceeded."),
    (LimitExceeded, 400, "VpcLimitExceeded", ""),
    (LimitExceeded, 400, "TooManyTargetGroups", ""),
    (LimitExceeded, 409, "LimitExceeded", "Cannot exceed quota for RolesPerAccount: 1000"),
    (NotYetVisible, 400, PARAMETER, "Unable to assume the service linked role. Please verify that it exists."),
    (NotYetVisible, 400, PARAMETER, "The target group with targetGroupArn x does not have an associated load balancer."),
    (NotYetVisible, 400, CLIENT, "Too many concurrent attempts to create a new revision of the specified family."),
    (NotYetVisible, 400, "UpdateInProgressException", ""),
    (NotYetVisible, 400, VALIDATION, "You must use a valid fully-formed launch template. Value (x) for parameter iamInstanceProfile.arn is invalid. Invalid IAM Instance Profile ARN"),
    (NotYetVisible, 400, VALIDATION, "Access denied when attempting to assume role AWSServiceRoleForAutoScaling."),
    (NotYetVisible, 400, "ScalingActivityInProgress", ""),
    (NotYetVisible, 500, "ResourceContention", ""),
    (NotYetVisible, 500, "ServiceLinkedRoleFailure", ""),
    (NotYetVisible, 400, "TooManyUpdates", ""),
    (NotYetVisible, 400, "InvalidSubnet", "VPC vpc-1 has no internet gateway"),
    (NotYetVisible, 400, CLIENT, "ECS Service Linked Role does not exist. Please create a Service linked role for ECS and try again."),
    (NotYetVisible, 400, PARAMETER, "ECS was unable to assume the configured ECS Infrastructure Role 'x'."),
    (NotYetVisible, 400, "ValidationException", "ECS service doesn't exist: service/main/web"),
    (NotYetVisible, 400, "ValidationException", "Unable to assume IAM role: x"),
    (NotYetVisible, 400, "ValidationException", "The execution role you provide must allow AWS EventBridge Scheduler to assume the role."),
    (NotYetVisible, 400, "InvalidRoleException", ""),
    (NotYetVisible, 409, "IncorrectFileSystemLifeCycleState", ""),
    (NotYetVisible, 409, "IncorrectMountTargetState", ""),
    (NotYetVisible, 400, "UnsupportedCertificate", ""),
    (NotYetVisible, 400, "InvalidParameter", "private-dns-enabled cannot be set because there is already a conflicting DNS domain for x in the VPC vpc-1"),
    (NotFound, 400, VALIDATION, "Stack with id network does not exist"),
    (NotFound, 400, BATCH, "[Tried to delete resource record set [name='a.', type='A'] but it was not found]"),
    (NotFound, 404, "NoSuchHostedZone", ""),
    (NotFound, 400, "DeploymentGroupDoesNotExistException", ""),
    (NotFound, 400, "ObjectNotFoundException", ""),
    (NotFound, 400, "ImageNotFoundException", ""),
    (NotFound, 400, "InvalidPrefixListID.NotFound", ""),
    (NotFound, 400, VALIDATION, "AutoScalingGroup name not found - AutoScalingGroup 'x' not found"),
    (NotFound, 400, VALIDATION, "The specified launch template, with template ID lt-1, does not exist."),
    (NotFound, 400, VALIDATION, "The instance i-1 is not part of Auto Scaling group x."),
    (NotFound, 400, VALIDATION, "No active Lifecycle Action found with instance ID i-1"),
    (NotFound, 400, CLIENT, "The specified capacity provider does not exist. Specify a valid name or ARN and try again."),
    (NotFound, 400, "InvalidLaunchTemplateName.NotFoundException", ""),
    (NotFound, 400, "InvalidLaunchTemplateId.VersionNotFound", ""),
    (NotFound, 400, "ParameterNotFound", ""),
    (NotFound, 400, "NoSuchResourceException", ""),
    (NotFound, 400, "InvalidVpcID.NotFound", ""),
    (NotFound, 400, "NatGatewayNotFound", ""),
    (NotFound, 400, "Gateway.NotAttached", ""),
    (NotFound, 404, "NoSuchEntity", ""),
    (NotFound, 400, "ServiceNotActiveException", ""),
    (NotFound, 400, CLIENT, "Unable to describe task definition."),
    (AlreadyExists, 400, "RouteAlreadyExists", ""),
    (AlreadyExists, 400, "InvalidPermission.Duplicate", ""),
    (AlreadyExists, 400, "Resource.AlreadyAssociated", ""),
    (AlreadyExists, 400, "InvalidSubnet.Conflict", ""),
    (AlreadyExists, 400, "PriorityInUse", ""),
    (AlreadyExists, 400, "InvalidInput", "Service role name AWSServiceRoleForECS has been taken in this account"),
    (AlreadyExists, 400, PARAMETER, "Creation of service was not idempotent."),
    (AlreadyExists, 400, "AlreadyExists", "AutoScalingGroup by this name already exists"),
    (AlreadyExists, 400, "InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use."),
    (AlreadyExists, 400, "ParameterAlreadyExists", ""),
    (AlreadyExists, 400, BATCH, "[Tried to create resource record set [name='a.', type='A'] but it already exists]"),
    (AlreadyExists, 409, "FileSystemAlreadyExists", ""),
    (AlreadyExists, 409, "MountTargetConflict", "mount target already exists in this AZ"),
    (AlreadyExists, 409, "ConflictException", "Schedule nightly already exists."),
    (AlreadyExists, 409, "DuplicateRequest", ""),
    (InUse, 409, "FileSystemInUse", ""),
    (InUse, 400, "ResourceInUseException", "The specified capacity provider is in use and cannot be removed."),
    (InUse, 400, "ClusterContainsContainerInstancesException", ""),
    (InUse, 400, PARAMETER, "The capacity provider cannot be deleted because it is associated with cluster: x."),
    (InUse, 400, "DependencyViolation", ""),
    (InUse, 400, "ResourceInUse", ""),
    (InUse, 409, "DeleteConflict", ""),
    (InUse, 400, "ClusterContainsServicesException", ""),
    (InUse, 400, PARAMETER, "Unable to Start a service that is still Draining."),
    (Denied, 403, "AccessDenied", ""),
    (Denied, 403, "UnauthorizedOperation", ""),
    (Denied, 400, "ValidationException", "User is missing the following permissions: ecs:UpdateService"),
    (Credentials(Problem::Expired), 403, "ExpiredToken", ""),
    (Credentials(Problem::Expired), 400, "RequestExpired", "Request has expired."),
    (Credentials(Problem::Invalid), 401, "AuthFailure", "AWS was not able to validate the provided access credentials"),
    (Credentials(Problem::Invalid), 400, "UnrecognizedClientException", ""),
    (Credentials(Problem::Invalid), 403, "SignatureDoesNotMatch", ""),
    (Unavailable, 500, "InternalFailure", ""),
    (Unavailable, 400, "RequestTimeout", ""),
    (Invalid, 400, BATCH, "[Tried to delete resource record set [name='a.', type='A'] but the values provided do not match the current values]"),
    (Invalid, 400, BATCH, "[RRSet of type A with DNS name a. is not permitted because a conflicting RRSet of type CNAME with the same DNS name already exists in zone a.]"),
    (Invalid, 400, "ECSServiceMappingLimitExceededException", ""),
    (Invalid, 400, "DuplicateTagKeys", ""),
    (Invalid, 400, "InvalidQueryParameter", "Invalid launch template: When a network interface is provided, the security groups must be a part of it."),
    (Invalid, 400, PARAMETER, "The container web does not exist in the task definition."),
    (Invalid, 400, "ValidationError", "Health check interval must be greater than the timeout."),
];

#[tokio::test(start_paused = true)]
async fn each_error_is_classified_by_what_a_caller_can_do() {
    for &(kind, status, code, message) in CASES {
        let error = error_from(refusal(Sts, status, code, message)).await;
        assert_eq!((error.kind, error.code.as_str(), error.message.as_str()), (kind, code, message));
    }
}

#[tokio::test(start_paused = true)]
async fn some_codes_mean_different_things_to_different_calls() {
    async fn kind<O: Operation>(request: O, status: u16, code: &str) -> ErrorKind {
        Script::of([refusal(O::SERVICE, status, code, "")]).aws().call(request).await.unwrap_err().kind
    }
    let group = scheduler::DeleteScheduleGroup { name: Some("shop".into()), ..Default::default() };
    assert_eq!(kind(group, 409, "ConflictException").await, NotYetVisible);
    assert_eq!(kind(acm::DeleteCertificate::default(), 400, "ConflictException").await, NotYetVisible);
    assert_eq!(kind(ecs::RunTask::default(), 400, "ConflictException").await, Invalid);
    assert_eq!(
        kind(servicediscovery::DeleteNamespace::default(), 409, "DuplicateRequest").await,
        NotYetVisible
    );
    let listener_arn = Some("listener".to_owned());
    let modify = elbv2::ModifyListener { listener_arn, ..Default::default() };
    assert_eq!(kind(modify, 400, "CertificateNotFound").await, NotYetVisible);
    assert_eq!(
        kind(elbv2::RemoveListenerCertificates::default(), 400, "CertificateNotFound").await,
        NotFound
    );
    let throughput = efs::UpdateFileSystem { file_system_id: Some("fs-1".into()), ..Default::default() };
    assert_eq!(kind(throughput, 429, "TooManyRequests").await, Invalid);
    let finished = "DeploymentAlreadyCompletedException";
    assert_eq!(kind(codedeploy::StopDeployment::default(), 400, finished).await, NotFound);
    assert_eq!(kind(codedeploy::ContinueDeployment::default(), 400, finished).await, Invalid);
}

#[tokio::test(start_paused = true)]
async fn each_refused_change_of_a_batch_is_reported() {
    let body = "<InvalidChangeBatch><Messages><Message>one</Message><Message>two</Message></Messages>\
                <RequestId>id-3</RequestId></InvalidChangeBatch>";
    let error = error_from(raw(400, body)).await;
    assert_eq!(
        (&*error.code, &*error.message, error.request_id.as_deref()),
        (BATCH, "one; two", Some("id-3"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_bare_404_does_not_mean_that_the_resource_is_absent() {
    let error = error_from(raw(404, "<html><body><code>gone</code></body></html>")).await;
    assert_eq!(
        (error.kind, error.code.as_str(), error.message.as_str()),
        (Invalid, "", "HTTP 404 Not Found")
    );
}

#[tokio::test(start_paused = true)]
async fn an_error_without_a_code_shows_the_start_of_its_body_on_one_line() {
    let error = error_from(raw(400, &format!("no\n\u{1b}route {}", "x".repeat(999)))).await;
    assert!(error.message.starts_with("HTTP 400 Bad Request: no route xx") && error.message.len() < 250);
}

#[tokio::test(start_paused = true)]
async fn a_code_is_read_without_its_namespace_or_uri() {
    let error =
        error_from(raw(400, r#"{"__type": "com.amazon#AccessDeniedException:http://x/", "Message": "no"}"#))
            .await;
    assert_eq!((error.code.as_str(), error.message.as_str()), ("AccessDeniedException", "no"));
}

#[tokio::test(start_paused = true)]
async fn a_wrong_clock_is_told_apart_from_bad_credentials() {
    let at = async |date: &str, code, message| {
        let mut response = refusal(Sts, 403, code, message).unwrap();
        response.headers_mut().insert("date", date.parse().unwrap());
        error_from(Ok(response)).await
    };
    let behind =
        at("Tue, 01 Jan 2030 12:20:00 GMT", "SignatureDoesNotMatch", "Signature expired: x is now earlier")
            .await;
    assert_eq!(behind.kind, Invalid);
    assert!(behind.message.contains("clock is 20 minutes behind AWS's"), "{behind}");
    let ahead = at("Tue, 01 Jan 2030 11:00:00 GMT", "RequestExpired", "Request has expired.").await;
    assert!(ahead.message.contains("clock is 60 minutes ahead of AWS's"), "{ahead}");
    let on_time = at("Tue, 01 Jan 2030 12:00:02 GMT", "RequestExpired", "Request has expired.").await;
    assert_eq!(on_time.kind, ErrorKind::Credentials(Problem::Expired));
}

#[tokio::test(start_paused = true)]
async fn a_session_token_that_aws_echoes_is_left_out() {
    const TOKEN: &str = "a-rather-long-session-token";
    let quoted =
        format!("No match.\n\nThe Canonical String for this request should have been\n'POST\n{TOKEN}'");
    for (message, shown) in [(quoted, "No match."), (format!("Bad {TOKEN}."), "Bad <session token>.")] {
        let script = Script::of([refusal(Sts, 400, "InvalidSignatureException", &message)]);
        let aws = Aws::new(Config {
            credentials: Credentials::fixed("KEY", "secret", Some(TOKEN)),
            ..script.config()
        });
        assert_eq!(aws.call(sts::GetCallerIdentity::default()).await.unwrap_err().message, shown);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_or_a_gateway_that_is_in_the_way_needs_no_words() {
    let answer = refusal(ecsmith_aws::Service::Ec2, 400, "AuthFailure", "No.");
    let error =
        Script::of([answer]).aws().call(ecsmith_aws::ec2::ReleaseAddress::default()).await.unwrap_err();
    assert_eq!(error.kind, InUse);
    let answer = refusal(ecsmith_aws::Service::Codedeploy, 400, "DeploymentLimitExceededException", "No.");
    let error = Script::of([answer]).aws().call(codedeploy::CreateDeployment::default()).await.unwrap_err();
    assert_eq!(error.kind, InUse);
}
