//! The right to change a stack.

use ecsmith_aws::{Aws, Operation};

/// The one gate between a plan and AWS: [`execute`](crate::execute) needs a `Writer`, and every
/// write passes through it. Whatever keeps two runs apart belongs here and nowhere else.
pub struct Writer {
    aws: Aws,
}

impl Writer {
    pub fn open(aws: Aws) -> Self {
        Self { aws }
    }

    pub(super) fn aws(&self) -> &Aws {
        &self.aws
    }

    pub(super) async fn write<O: Operation>(&self, request: O) -> Result<O::Output, ecsmith_aws::Error> {
        self.aws.call(request).await
    }
}
