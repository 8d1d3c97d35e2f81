//! Codedeploy.
