//! The method area, on a real JDK's image and on small classes that the tests spell out.

mod boot;
mod derive;
mod link;
mod world;
