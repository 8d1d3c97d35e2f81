//! `build`: a repository in ECR, and the images that are pushed to it.

pub mod image;
pub mod repository;
