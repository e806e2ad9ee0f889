//! Linking `invokedynamic`, method handles and dynamic constants (JVMS 5.4.3.5 and 5.4.3.6).
//!
//! The library does the work, in `MethodHandleNatives`: it answers each call site with a static *adapter* method and an
//! *appendix*, which the call passes as one more argument. For the commonest call sites, `shortcut` answers instead.

mod call_site;
mod constant;
mod handle_call;
mod member;
mod shortcut;

pub use call_site::dynamic_call;
pub use handle_call::HandleOffsets;
use handle_call::is_basic_call;
pub use member::{Member, MemberRequest};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";
