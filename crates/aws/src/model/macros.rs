//! The macros in which the generated modules are written.

/// A struct. Each field gives its member's name, then any [`Member`](super::Member) setters.
/// `+ extra` keeps the members that the model does not know.
macro_rules! structure {
    ($name:ident {
        $($field:ident: $type:ty = $member:literal $(.$setter:ident($($argument:literal)?))*,)*
    } $(+ $extra:ident)?) => {
        #[derive(Clone, Default, PartialEq)]
        pub struct $name {
            $(pub $field: $type,)*
            $(pub $extra: serde_json::Map<String, Value>,)?
        }

        impl $name {
            // A constant's table, with every table under it, would be copied into each unit that names it.
            const MEMBERS: &[$crate::model::Member] = {
                static TABLE: &[$crate::model::Member] = &[$(
                    $crate::model::Member::new($member, <$type as $crate::model::Data>::SHAPE)
                        $(.$setter($($argument)?))*,
                )*];
                TABLE
            };
        }

        impl $crate::model::Structure for $name {
            fn to_json(&self) -> Value {
                $crate::model::to_json($crate::model::Fields {
                    members: Self::MEMBERS,
                    values: &mut [$(&self.$field),*],
                    extra: None$(.or(Some(&self.$extra)))?,
                })
            }

            fn from_json(json: Value) -> Result<Self, $crate::model::DecodeError> {
                #[allow(unused_mut, reason = "a struct may have no fields")]
                let mut this = Self::default();
                let fields = $crate::model::Fields {
                    members: Self::MEMBERS,
                    values: &mut [$(&mut this.$field as &mut dyn $crate::model::Field),*],
                    extra: None$(.or(Some(&mut this.$extra)))?,
                };
                $crate::model::from_json(fields, json)?;
                Ok(this)
            }
        }

        impl $crate::model::Data for $name {
            const SHAPE: $crate::model::Shape = $crate::model::Shape::Structure(Self::MEMBERS);

            fn encode(&self) -> Value {
                $crate::model::Structure::to_json(self)
            }

            fn decode(json: Value) -> Result<Self, $crate::model::DecodeError> {
                $crate::model::Structure::from_json(json)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let fields = $crate::model::Fields {
                    members: Self::MEMBERS,
                    values: &mut [$(&self.$field as &dyn $crate::model::Field),*],
                    extra: None$(.or(Some(&self.$extra)))?,
                };
                $crate::model::debug(stringify!($name), fields, f)
            }
        }

        serde_through_json!($name);
    };
}

/// An open enum: AWS adds values at any time, and they must survive a round trip.
macro_rules! enumeration {
    ($name:ident { $($variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($variant,)*
            Unrecognized(String),
        }

        impl $name {
            /// The values in the model.
            pub const VALUES: &[&str] = &[$($text),*];

            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unrecognized(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Unrecognized(text.to_owned()),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl $crate::model::Data for $name {
            const SHAPE: $crate::model::Shape = $crate::model::Shape::String;

            fn encode(&self) -> Value {
                self.as_str().into()
            }

            fn decode(json: Value) -> Result<Self, $crate::model::DecodeError> {
                Ok(<String as $crate::model::Data>::decode(json)?.as_str().into())
            }
        }

        serde_through_json!($name);
    };
}

macro_rules! serde_through_json {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(&$crate::model::Data::encode(self), serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::model::Data::decode(serde::Deserialize::deserialize(deserializer)?)
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Ties a request to its reply. The fields are those of [`OperationInfo`](super::OperationInfo).
macro_rules! operation {
    ($service:ident $name:ident -> $output:ident { $($field:ident: $value:expr,)* }) => {
        impl $crate::model::Operation for $name {
            type Output = $output;

            const INFO: &'static OperationInfo = {
                static INFO: OperationInfo = OperationInfo {
                    $($field: $value,)*
                    ..OperationInfo::new($crate::Service::$service, stringify!($name), $name::MEMBERS, $output::MEMBERS)
                };
                &INFO
            };
        }
    };
}

/// Publishes the most items that one call may name.
macro_rules! batch {
    ($name:ident $member:literal $most:literal) => {
        impl $name {
            #[doc = concat!("The most items of `", $member, "` that one call may name.")]
            pub const BATCH: usize = $most;
        }
    };
}

/// A service's operations, as data and as types.
macro_rules! operations {
    ($($name:ident,)*) => {
        pub(super) const OPERATIONS: &[&OperationInfo] = &[$(<$name as $crate::model::Operation>::INFO),*];

        pub(super) fn visit(visitor: &mut impl Visitor) {
            $(visitor.visit::<$name>();)*
        }
    };
}

/// The `Service` enum. The fields are those of [`ServiceInfo`](super::ServiceInfo).
macro_rules! services {
    ($($service:ident in $module:ident { name: $name:literal, $($field:ident: $value:expr,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum Service {
            $(#[serde(rename = $name)] $service,)*
        }

        impl Service {
            pub const ALL: &[Self] = &[$(Self::$service),*];

            pub(crate) fn info(self) -> &'static $crate::model::ServiceInfo {
                match self {
                    $(Self::$service => &$crate::model::ServiceInfo {
                        name: $name,
                        operations: $module::OPERATIONS,
                        $($field: $value,)*
                    },)*
                }
            }
        }

        /// Shows `visitor` the type of every generated operation.
        pub fn visit_operations(visitor: &mut impl Visitor) {
            $($module::visit(visitor);)*
        }
    };
}

pub(crate) use {batch, enumeration, operation, operations, serde_through_json, services, structure};
