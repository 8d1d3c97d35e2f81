//! `Aws::from_environment` and the real HTTP transport, against stand-ins on 127.0.0.1.

mod machine;
mod network;
mod settings;
mod sources;
mod stand_in;
